import { parse, stringify } from "lossless-json";
import { check, decoding } from "./bytes.ts";

export type Fields = Record<string, unknown>;

const isFields = (value: unknown): value is Fields => typeof value === "object" && value?.constructor === Object;

/** JSON.parse would round the ids of snapshots. */
export function parseFields(bytes: Buffer): Fields {
  const value = decoding("JSON", () => parse(bytes.toString()));
  check(isFields(value), "is not a JSON object");
  return value;
}

export const encodeFields = (fields: Fields): Buffer => Buffer.from(stringify(fields) ?? "");

/** Empty if it is absent. */
export function fieldsIn(fields: Fields, key: string): Fields {
  const value = fields[key] ?? {};
  check(isFields(value), `has a ${key} that is not an object`);
  return value;
}

/** Empty if it is absent. */
export function listIn(fields: Fields, key: string): Fields[] {
  const value = fields[key] ?? [];
  check(Array.isArray(value) && value.every(isFields), `has ${key} that are not a list of objects`);
  return value;
}

export function textIn(fields: Fields, key: string): string {
  const value = fields[key];
  check(typeof value === "string", `lacks a ${key}`);
  return value;
}
