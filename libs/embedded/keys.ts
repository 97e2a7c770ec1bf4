import { createHash } from "node:crypto";

/** Raise it with any change to the keys or records that an earlier build would misread. */
export const STORE_FORMAT = 1;

/** The first byte of every key. These numbers are part of the stored format. */
export const KINDS = {
  format: 1,
  lastMapId: 2,
  map: 3,
  field: 4,
  clearedMap: 5,
  lease: 6,
  topic: 7,
  record: 8,
  claim: 9,
} as const;

export const DIGEST_BYTES = 20;
const NUMBER_BYTES = 6;

/**
 * Stands for a name in a key, since LMDB takes keys of only 1,978 bytes. It digests UTF-16, because UTF-8 would
 * turn every lone surrogate into the same character.
 */
export function digest(name: string): Buffer {
  return createHash("sha256").update(name, "utf16le").digest().subarray(0, DIGEST_BYTES);
}

/** Numbers sort in their own order. */
export function keyOf(kind: keyof typeof KINDS, ...parts: (Buffer | number)[]): Buffer {
  return Buffer.concat([Buffer.of(KINDS[kind]), ...parts.map(bytesOf)]);
}

function bytesOf(part: Buffer | number): Buffer {
  if (typeof part !== "number") return part;
  const bytes = Buffer.allocUnsafe(NUMBER_BYTES);
  bytes.writeUIntBE(part, 0, NUMBER_BYTES);
  return bytes;
}

/** The number at that place among a key's leading numbers. */
export function numberIn(key: Buffer, index: number): number {
  return key.readUIntBE(1 + index * NUMBER_BYTES, NUMBER_BYTES);
}
