// ORC's two run-length encodings of integers. Only those below 2^53 are read exactly, as lengths and row positions are.

import { ByteReader, check, fromZigzag } from "./bytes.ts";

const WIDTHS = [...Array.from({ length: 24 }, (_, index) => index + 1), 26, 28, 30, 32, 40, 48, 56, 64];

const widthOf = (header: number): number => WIDTHS[header & 31] ?? 0;

/** Packed from the highest bit down, and padded to a whole byte. */
function readPacked(reader: ByteReader, count: number, width: number): number[] {
  let [byte, bitsLeft] = [0, 0];
  return Array.from({ length: count }, () => {
    let value = 0;
    for (let wanted = width; wanted > 0; ) {
      if (bitsLeft === 0) [byte, bitsLeft] = [reader.byte(), 8];
      const taken = Math.min(wanted, bitsLeft);
      [wanted, bitsLeft] = [wanted - taken, bitsLeft - taken];
      value = value * 2 ** taken + ((byte >> bitsLeft) & ((1 << taken) - 1));
    }
    return value;
  });
}

function readPatched(reader: ByteReader, count: number, width: number): number[] {
  const [third, fourth] = [reader.byte(), reader.byte()];
  const [baseBits, patchWidth, gapWidth] = [8 * ((third >> 5) + 1), widthOf(third), (fourth >> 5) + 1];
  const [isNegative, ...magnitude] = readPacked(reader, baseBits, 1);
  const base = magnitude.reduce((sum, bit) => 2 * sum + bit, 0) * (isNegative ? -1 : 1);
  const values = readPacked(reader, count, width);
  const entryWidth = WIDTHS.find((one) => one >= patchWidth + gapWidth);
  check(entryWidth !== undefined, "has a damaged run of numbers");
  let index = 0;
  for (const entry of readPacked(reader, fourth & 31, entryWidth)) {
    index += Math.floor(entry / 2 ** patchWidth);
    check(index < count && Number.isSafeInteger(entry), "has a damaged run of numbers");
    values[index] = (values[index] ?? 0) + (entry % 2 ** patchWidth) * 2 ** width;
  }
  return values.map((value) => base + value);
}

function readDeltas(reader: ByteReader, count: number, width: number, isSigned: boolean): number[] {
  const values = [isSigned ? reader.signed() : reader.unsigned()];
  const step = reader.signed();
  const sizes = width > 0 ? readPacked(reader, Math.max(count - 2, 0), width) : [];
  for (let index = 1; index < count; index++) {
    const size = sizes[index - 2];
    values.push((values[index - 1] ?? 0) + (size === undefined ? step : step < 0 ? -size : size));
  }
  return values;
}

function readSecondVersion(reader: ByteReader, isSigned: boolean): number[] {
  const header = reader.byte();
  const decode = (value = 0): number => (isSigned ? fromZigzag(value) : value);
  if (header >> 6 === 0) return Array((header & 7) + 3).fill(decode(readPacked(reader, 1, 8 * ((header >> 3) + 1))[0]));
  const [count, width] = [((header & 1) << 8) + reader.byte() + 1, widthOf(header >> 1)];
  if (header >> 6 === 1) return readPacked(reader, count, width).map(decode);
  if (header >> 6 === 2) return readPatched(reader, count, width);
  return readDeltas(reader, count, (header & 62) === 0 ? 0 : width, isSigned);
}

function readFirstVersion(reader: ByteReader, isSigned: boolean): number[] {
  const header = reader.byte();
  const next = (): number => (isSigned ? reader.signed() : reader.unsigned());
  if (header >= 128) return Array.from({ length: 256 - header }, next);
  const [step, base] = [(reader.byte() << 24) >> 24, next()];
  return Array.from({ length: header + 3 }, (_, index) => base + index * step);
}

export function readIntegers(bytes: Buffer, count: number, form: { version: 1 | 2; isSigned: boolean }): number[] {
  const [reader, read] = [new ByteReader(bytes), form.version === 1 ? readFirstVersion : readSecondVersion];
  const values: number[] = [];
  while (values.length < count) values.push(...read(reader, form.isSigned));
  check(values.length === count && values.every(Number.isSafeInteger), "has a damaged run of numbers");
  return values;
}
