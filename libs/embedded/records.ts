import { crc32 } from "node:zlib";
import type { RootDatabase } from "lmdb";
import { Damage } from "./faults.ts";

export type Database = RootDatabase<Buffer, Buffer>;

const CHECKSUM_BYTES = 4;

export interface Reader {
  get(key: Buffer): Buffer | undefined;
  getJson<Value>(key: Buffer): Value | undefined;
  /** In order: up to `limit` of the keys that start with the prefix, none of them before `from`. */
  keys(prefix: Buffer, limit: number, from?: Buffer): Buffer[];
}

export interface Writer extends Reader {
  put(key: Buffer, value: Buffer): void;
  putJson(key: Buffer, value: unknown): void;
  remove(key: Buffer): void;
}

export const NO_RECORDS: Reader = { get: () => undefined, getJson: () => undefined, keys: () => [] };

/** Node's crc32 forgets its starting value when given an empty buffer that has no memory behind it. */
const checksumOf = (key: Buffer, value: Buffer): number => (value.length > 0 ? crc32(value, crc32(key)) : crc32(key));

/** LMDB would not notice a changed byte, so each value is stored behind a checksum of itself and its key. */
export function recordsOf(database: Database): Writer {
  function get(key: Buffer): Buffer | undefined {
    const stored = database.getBinary(key);
    if (stored === undefined) return undefined;
    const value = stored.subarray(CHECKSUM_BYTES);
    if (stored.length >= CHECKSUM_BYTES && stored.readUInt32BE() === checksumOf(key, value)) return value;
    throw new Damage("a record does not match its checksum");
  }

  function put(key: Buffer, value: Buffer): void {
    const stored = Buffer.allocUnsafe(CHECKSUM_BYTES + value.length);
    stored.writeUInt32BE(checksumOf(key, value));
    value.copy(stored, CHECKSUM_BYTES);
    database.putSync(key, stored);
  }

  return {
    get,
    getJson(key) {
      const value = get(key);
      return value && JSON.parse(value.toString());
    },
    keys(prefix, limit, from = prefix) {
      const keys: Buffer[] = [];
      if (limit <= 0) return keys;
      for (const key of database.getKeys({ start: from, limit })) {
        if (!prefix.equals(key.subarray(0, prefix.length))) break;
        keys.push(key);
      }
      return keys;
    },
    put,
    // JSON escapes lone surrogates, so any text comes back as it was.
    putJson: (key, value) => put(key, Buffer.from(JSON.stringify(value))),
    remove: (key) => void database.removeSync(key),
  };
}

/** The value of a key that was just listed. */
export function valueAt(reader: Reader, key: Buffer): Buffer {
  const value = reader.get(key);
  if (value === undefined) throw new Damage("its keys are out of order");
  return value;
}
