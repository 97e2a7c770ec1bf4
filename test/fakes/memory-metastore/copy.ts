/** A deep copy. Unlike `structuredClone` it keeps unknown Thrift fields, and like the wire it drops undefined ones. */
export function copy<Value>(value: Value): Value {
  return copyOf(value) as Value;
}

function copyOf(value: unknown): unknown {
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) return value.map(copyOf);
  if (Buffer.isBuffer(value)) return Buffer.from(value);
  if (value instanceof Map) {
    const map = new Map();
    for (const [key, item] of value) map.set(copyOf(key), copyOf(item));
    return map;
  }
  if (value instanceof Set) return new Set([...value].map(copyOf));
  // Spreading keeps the object's shape, which is several times faster than building it up.
  const copied: Record<PropertyKey, unknown> = { ...value };
  for (const key in copied) {
    const item = copied[key];
    if (item === undefined) delete copied[key];
    else if (typeof item === "object") copied[key] = copyOf(item);
  }
  for (const key of Object.getOwnPropertySymbols(copied)) copied[key] = copyOf(copied[key]);
  return copied;
}
