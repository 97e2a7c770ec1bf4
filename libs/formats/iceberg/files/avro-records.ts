// Changes a few fields of an Avro record, and keeps the bytes of the others. Decoding and encoding them all would round
// large longs and lose the schema's field ids.

import { ByteReader, check, encodeSigned, Malformed } from "./bytes.ts";

const MOST_DEPTH = 32;
const MOST_PARTS = 10_000;

/** How a value is laid out. `parts` counts the values in it, and `least` its bytes. */
export type Shape = { parts: number; least: number } & (
  | { kind: "number" | "bytes" | "fixed" }
  | { kind: "record"; names: string[]; fields: Shape[] }
  | { kind: "union"; branches: Shape[] }
  | { kind: "array"; item: Shape }
);

const fixed = (least: number): Shape => ({ kind: "fixed", parts: 1, least });
const [NUMBER, BYTES]: [Shape, Shape] = [
  { kind: "number", parts: 1, least: 1 },
  { kind: "bytes", parts: 1, least: 1 },
];
const NULL = fixed(0);
const PRIMITIVES = {
  null: NULL,
  boolean: fixed(1),
  float: fixed(4),
  double: fixed(8),
  int: NUMBER,
  long: NUMBER,
  bytes: BYTES,
  string: BYTES,
};
const BAD_SCHEMA = "has an Avro schema that Skep does not understand";

const sum = (shapes: Shape[], of: "parts" | "least"): number => shapes.reduce((total, one) => total + one[of], 0);

function recordOf(names: string[], fields: Shape[]): Shape {
  return { kind: "record", names, fields, parts: 1 + sum(fields, "parts"), least: sum(fields, "least") };
}

function arrayOf(item: Shape): Shape {
  // Else a few bytes could stand for any number of items.
  check(item.least > 0, BAD_SCHEMA);
  return { kind: "array", item, parts: 1 + item.parts, least: 1 };
}

export function shapeOf(schema: unknown): Shape {
  const named = new Map<unknown, Shape>(Object.entries(PRIMITIVES));
  function build(part: unknown, inner: (schema: unknown) => Shape): Shape | undefined {
    if (Array.isArray(part)) {
      const branches = part.map(inner);
      return { kind: "union", branches, parts: 1 + sum(branches, "parts"), least: 1 };
    }
    if (typeof part === "string") return named.get(part.split(".").at(-1));
    const { type, fields, items, values, size } = (part ?? {}) as Record<string, unknown>;
    if (type === "record" && Array.isArray(fields))
      return recordOf(
        fields.map((one) => `${one?.name}`),
        fields.map((one) => inner(one?.type)),
      );
    if (type === "array") return arrayOf(inner(items));
    if (type === "map") return arrayOf(recordOf(["key", "value"], [BYTES, inner(values)]));
    if (type === "fixed") return Number.isSafeInteger(size) && Number(size) >= 0 ? fixed(Number(size)) : undefined;
    return type === "enum" ? NUMBER : inner(type);
  }
  function compile(part: unknown, depth: number): Shape {
    const shape = depth < MOST_DEPTH ? build(part, (inner) => compile(inner, depth + 1)) : undefined;
    check(shape !== undefined && shape.parts <= MOST_PARTS, BAD_SCHEMA);
    const { name } = part as { name?: unknown };
    if (typeof name === "string") named.set(name.split(".").at(-1), shape);
    return shape;
  }
  return compile(schema, 0);
}

function branchOf(shape: Shape, reader: ByteReader): Shape {
  const branch = shape.kind === "union" ? shape.branches[reader.signed()] : shape;
  check(branch !== undefined, "has a value that its schema does not allow");
  return branch;
}

export function eachItem(reader: ByteReader, read: () => void): void {
  for (let count = reader.signed(); count !== 0; count = reader.signed()) {
    // A negative count comes with the block's size.
    if (count < 0) reader.signed();
    for (let left = Math.abs(count); left > 0; left--) read();
  }
}

function skip(shape: Shape, reader: ByteReader): void {
  if (shape.kind === "number") reader.unsigned();
  else if (shape.kind === "bytes") reader.skip(reader.signed());
  else if (shape.kind === "record") for (const field of shape.fields) skip(field, reader);
  else if (shape.kind === "array") eachItem(reader, () => skip(shape.item, reader));
  else if (shape.kind === "union") skip(branchOf(shape, reader), reader);
  else reader.skip(shape.least);
}

export const encodeBytes = (bytes: Buffer): Buffer => Buffer.concat([encodeSigned(bytes.length), bytes]);

type Value = string | number | Buffer | AvroRecord | AvroRecord[] | null;

function encode(value: Value): [Shape["kind"], Buffer] {
  if (value === null) return ["fixed", Buffer.alloc(0)];
  if (typeof value === "number") return ["number", encodeSigned(value)];
  if (value instanceof AvroRecord) return ["record", value.toBuffer()];
  if (!Array.isArray(value)) return ["bytes", encodeBytes(Buffer.from(value))];
  const block = value.length > 0 ? [encodeSigned(value.length), ...value.map((one) => one.toBuffer())] : [];
  return ["array", Buffer.concat([...block, encodeSigned(0)])];
}

/** Each getter gives undefined for a field that is null, or that the schema lacks. */
export class AvroRecord {
  private readonly shape: Shape & { kind: "record" };
  private readonly values: Buffer[];

  constructor(shape: Shape, reader: ByteReader) {
    check(shape.kind === "record" && shape.least > 0, BAD_SCHEMA);
    this.shape = shape;
    this.values = shape.fields.map((field) => {
      const start = reader.offset;
      skip(field, reader);
      return reader.bytes.subarray(start, reader.offset);
    });
  }

  number(name: string): number | undefined {
    return this.open(name, "number")?.reader.signed();
  }

  bytes(name: string): Buffer | undefined {
    const reader = this.open(name, "bytes")?.reader;
    return reader?.take(reader.signed());
  }

  text(name: string): string | undefined {
    return this.bytes(name)?.toString();
  }

  record(name: string): AvroRecord | undefined {
    const field = this.open(name, "record");
    return field && new AvroRecord(field.shape, field.reader);
  }

  records(name: string): AvroRecord[] | undefined {
    const { shape, reader } = this.open(name, "array") ?? {};
    if (shape?.kind !== "array" || !reader) return undefined;
    const items: AvroRecord[] = [];
    eachItem(reader, () => items.push(new AvroRecord(shape.item, reader)));
    return items;
  }

  /** Does nothing if the schema lacks the field. */
  set(name: string, value: Value): void {
    const index = this.shape.names.indexOf(name);
    const field = this.shape.fields[index];
    if (field === undefined) return;
    const [kind, bytes] = encode(value);
    const branches = field.kind === "union" ? field.branches : [field];
    const branch = branches.findIndex((one) => (value === null ? one === NULL : one.kind === kind));
    if (branch < 0) throw new Malformed(`has the field ${name} with a type that Iceberg does not give it`);
    this.values[index] = field.kind === "union" ? Buffer.concat([encodeSigned(branch), bytes]) : bytes;
  }

  toBuffer(): Buffer {
    return Buffer.concat(this.values);
  }

  private open(name: string, kind: Shape["kind"]): { shape: Shape; reader: ByteReader } | undefined {
    const index = this.shape.names.indexOf(name);
    const [field, value] = [this.shape.fields[index], this.values[index]];
    if (field === undefined || value === undefined) return undefined;
    const reader = new ByteReader(value);
    const shape = branchOf(field, reader);
    check(shape === NULL || shape.kind === kind, `has the field ${name} with a type that Iceberg does not give it`);
    return shape === NULL ? undefined : { shape, reader };
  }
}
