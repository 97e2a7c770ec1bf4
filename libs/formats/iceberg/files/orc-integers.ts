import { endsAfter, type IntegerEncoding, integersIn } from "../../orc-runs.ts";
import { check, decoding } from "./bytes.ts";

/** Lengths and row positions are all below 2^53. */
export function readIntegers(bytes: Buffer, count: number, encoding: IntegerEncoding): number[] {
  const read = (): number[] => Array.from(integersIn(bytes, encoding, { from: 0, to: count }), Number);
  const values = decoding("a run of numbers", read);
  check(endsAfter(bytes, encoding, count) && values.every(Number.isSafeInteger), "has a damaged run of numbers");
  return values;
}
