import { paddedId } from "../state/padded-id.ts";
import type { Write } from "../state/state.ts";
import { digest, keyOf, numberIn } from "./keys.ts";
import { type Reader, valueAt, type Writer } from "./records.ts";

/** Of cleared maps, for each commit, beyond as many as it has writes. So removal outpaces writing. */
const FIELDS_SWEPT = 1000;

/** Fields are stored under the id, so a map of any size is cleared by dropping its head. An empty map has none. */
export interface MapHead {
  id: number;
  count: number;
}

type StoredField = [field: string, value: string];

const headKey = (key: string): Buffer => keyOf("map", digest(key));
const fieldKey = ({ id }: MapHead, field: string): Buffer => keyOf("field", id, digest(field));

export function headOf(reader: Reader, key: string): MapHead | undefined {
  return reader.getJson<MapHead>(headKey(key));
}

export function valueOfField(reader: Reader, key: string, field: string): string | undefined {
  const head = headOf(reader, key);
  return head && reader.getJson<StoredField>(fieldKey(head, field))?.[1];
}

/** `next` is where the following page starts, if there is one. */
export function pageOf(
  reader: Reader,
  { id }: MapHead,
  size: number,
  from: Buffer | undefined,
): { fields: StoredField[]; next: Buffer | undefined } {
  const keys = reader.keys(keyOf("field", id), size + 1, from);
  return { fields: keys.slice(0, size).map((key) => JSON.parse(valueAt(reader, key).toString())), next: keys[size] };
}

export function applyWrites(writer: Writer, writes: Write[]): void {
  const heads = new Map<string, MapHead>();
  for (const write of writes) {
    const head = heads.get(write.key) ?? headOf(writer, write.key) ?? { id: 0, count: 0 };
    heads.set(write.key, head);
    apply(writer, head, write);
  }
  for (const [key, head] of heads) {
    if (head.count > 0) writer.putJson(headKey(key), head);
    else writer.remove(headKey(key));
  }
  sweep(writer, writes.length + FIELDS_SWEPT);
}

function apply(writer: Writer, head: MapHead, write: Write): void {
  if (head.count === 0) {
    if (write.kind === "clear" || write.kind === "delete") return;
    head.id = (writer.getJson<number>(keyOf("lastMapId")) ?? 0) + 1;
    writer.putJson(keyOf("lastMapId"), head.id);
  }
  if (write.kind === "clear") {
    writer.putJson(keyOf("clearedMap", head.id), true);
    head.count = 0;
    return;
  }
  const key = fieldKey(head, write.field);
  const stored = writer.getJson<StoredField>(key)?.[1];
  if (write.kind === "delete") {
    if (stored !== undefined) head.count--;
    writer.remove(key);
    return;
  }
  if (write.kind === "raise" && stored !== undefined && /^\d+$/.test(stored) && BigInt(stored) > write.id) return;
  if (stored === undefined) head.count++;
  writer.putJson(key, [write.field, write.kind === "set" ? write.value : paddedId(write.id)] satisfies StoredField);
}

function sweep(writer: Writer, most: number): void {
  let left = most;
  for (const cleared of writer.keys(keyOf("clearedMap"), most)) {
    const fields = writer.keys(keyOf("field", numberIn(cleared, 0)), left);
    for (const field of fields) writer.remove(field);
    left -= fields.length;
    if (left === 0) return;
    writer.remove(cleared);
  }
}
