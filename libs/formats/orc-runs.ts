// ORC's run-length encodings, as far as reading a stream and cutting it at two values takes.

/** The values from `from` up to, and without, `to`. */
export interface Span {
  from: number;
  to: number;
}

export interface IntegerEncoding {
  version: 1 | 2;
  isSigned: boolean;
}

/** Most runs are copied as they are, so their values are worked out only on demand. */
interface Run {
  count: number;
  values(): bigint[];
}

const MOST_LITERALS = 128;
/** By the five bits that stand for them. */
const WIDTHS = [...Array.from({ length: 24 }, (_, index) => index + 1), 26, 28, 30, 32, 40, 48, 56, 64];

const widthOf = (code: number): number => WIDTHS[code & 31] as number;
const fromZigzag = (value: bigint): bigint => (value >> 1n) ^ -(value & 1n);
const toZigzag = (value: bigint): bigint => BigInt.asUintN(64, (value << 1n) ^ (value >> 63n));
const times = <Value>(count: number, make: (index: number) => Value): Value[] =>
  Array.from({ length: count }, (_, index) => make(index));

class Cursor {
  at = 0;

  constructor(private readonly bytes: Uint8Array) {}

  take(length: number): Uint8Array {
    if (this.at + length > this.bytes.length) throw new Error("a stream has fewer values than its stripe has rows");
    this.at += length;
    return this.bytes.subarray(this.at - length, this.at);
  }

  byte(): number {
    return (this.bytes[this.at++] ?? this.take(1)[0]) as number;
  }

  varint(): bigint {
    for (let value = 0n, shift = 0n; shift < 70n; shift += 7n) {
      const byte = this.byte();
      value |= BigInt(byte & 127) << shift;
      if (byte < 128) return value;
    }
    throw new Error("a number is longer than 64 bits");
  }

  /** Values of that many bits each, the highest bit first. */
  packed(count: number, width: number): () => bigint[] {
    const bytes = this.take(Math.ceil((count * width) / 8));
    return () => {
      let [held, bits, next] = [0n, 0, 0];
      return times(count, () => {
        for (; bits < width; bits += 8) held = (held << 8n) | BigInt(bytes[next++] as number);
        bits -= width;
        const value = held >> BigInt(bits);
        held = BigInt.asUintN(bits, held);
        return value;
      });
    };
  }
}

type Stored = (value: bigint) => bigint;

function readFirstVersion(input: Cursor, stored: Stored): Run {
  const header = input.byte();
  if (header >= 128) {
    const literals = times(256 - header, () => stored(input.varint()));
    return { count: literals.length, values: () => literals };
  }
  const step = BigInt.asIntN(8, BigInt(input.byte()));
  const first = stored(input.varint());
  return { count: header + 3, values: () => times(header + 3, (index) => first + step * BigInt(index)) };
}

function readPatched(input: Cursor, count: number, width: number): Run {
  const [third, fourth] = [input.byte(), input.byte()];
  const [baseBits, patchWidth] = [((third >> 5) + 1) * 8, widthOf(third)];
  const [signed = 0n] = input.packed(1, baseBits)();
  const magnitude = BigInt.asUintN(baseBits - 1, signed);
  const base = magnitude === signed ? magnitude : -magnitude;
  const lowBits = input.packed(count, width);
  const entryWidth = WIDTHS.find((one) => one >= patchWidth + (fourth >> 5) + 1);
  if (entryWidth === undefined) throw new Error("a patch is longer than 64 bits");
  const patches = input.packed(fourth & 31, entryWidth);
  const values = (): bigint[] => {
    const all = lowBits();
    let index = 0;
    for (const entry of patches()) {
      index += Number(entry >> BigInt(patchWidth));
      if (index >= count) throw new Error("a patch lies outside its run");
      all[index] = (all[index] as bigint) | (BigInt.asUintN(patchWidth, entry) << BigInt(width));
    }
    return all.map((value) => base + value);
  };
  return { count, values };
}

function readDeltas(input: Cursor, count: number, widthCode: number, stored: Stored): Run {
  const first = stored(input.varint());
  const step = fromZigzag(input.varint());
  if (widthCode === 0) return { count, values: () => times(count, (index) => first + step * BigInt(index)) };
  if (count < 2) throw new Error("a run of steps has only one value");
  const steps = input.packed(count - 2, widthOf(widthCode));
  const values = (): bigint[] => {
    const all = [first, first + step];
    for (const size of steps()) all.push((all.at(-1) as bigint) + (step < 0n ? -size : size));
    return all;
  };
  return { count, values };
}

function readSecondVersion(input: Cursor, stored: Stored): Run {
  const header = input.byte();
  if (header < 64) {
    const value = stored(input.packed(1, ((header >> 3) + 1) * 8)()[0] as bigint);
    return { count: (header & 7) + 3, values: () => times((header & 7) + 3, () => value) };
  }
  const [widthCode, count] = [(header >> 1) & 31, (header & 1) * 256 + input.byte() + 1];
  if (header >= 192) return readDeltas(input, count, widthCode, stored);
  if (header >= 128) return readPatched(input, count, widthOf(widthCode));
  const literals = input.packed(count, widthOf(widthCode));
  return { count, values: () => literals().map(stored) };
}

/** The runs that hold some of the span, each with its bytes and the part of it that lies within. */
function* runsIn(
  bytes: Uint8Array,
  { version, isSigned }: IntegerEncoding,
  { from, to }: Span,
): Iterable<{ whole: Uint8Array | undefined; values(): bigint[] }> {
  const input = new Cursor(bytes);
  const stored: Stored = isSigned ? fromZigzag : (value) => value;
  for (let passed = 0; passed < to; ) {
    const [start, first] = [input.at, passed];
    const run = (version === 1 ? readFirstVersion : readSecondVersion)(input, stored);
    passed += run.count;
    if (passed <= from || from === to) continue;
    yield {
      whole: first >= from && passed <= to ? bytes.subarray(start, input.at) : undefined,
      // Java's arithmetic wraps around, and its writer relies on that.
      values: () =>
        run
          .values()
          .slice(Math.max(0, from - first), to - first)
          .map((value) => BigInt.asIntN(64, value)),
    };
  }
}

export function* integersIn(bytes: Uint8Array, encoding: IntegerEncoding, span: Span): Iterable<bigint> {
  for (const run of runsIn(bytes, encoding, span)) yield* run.values();
}

/** Whether a run ends just after the first `count` values. */
export function endsAfter(bytes: Uint8Array, encoding: IntegerEncoding, count: number): boolean {
  for (const { whole } of runsIn(bytes, encoding, { from: 0, to: count })) if (!whole) return false;
  return true;
}

function varintOf(value: bigint): number[] {
  return value < 128n ? [Number(value)] : [Number(value & 127n) | 128, ...varintOf(value >> 7n)];
}

/** As the first version and the encoding of bytes both have them. */
function asLiterals(count: number, bytesOf: (from: number, to: number) => Iterable<number>): Uint8Array {
  return Buffer.concat(
    times(Math.ceil(count / MOST_LITERALS), (index) => {
      const [from, to] = [index * MOST_LITERALS, Math.min(count, (index + 1) * MOST_LITERALS)];
      return Uint8Array.of(256 - (to - from), ...bytesOf(from, to));
    }),
  );
}

/** For no more values than one run has. */
function encodeIntegers(values: bigint[], { version, isSigned }: IntegerEncoding): Uint8Array {
  const stored = values.map((value) => (isSigned ? toZigzag(value) : BigInt.asUintN(64, value)));
  if (version === 1) return asLiterals(stored.length, (from, to) => stored.slice(from, to).flatMap(varintOf));
  const run = Buffer.alloc(2 + 8 * stored.length);
  // Literals of 64 bits each.
  run.writeUInt16BE(0x7e00 + stored.length - 1);
  for (const [index, value] of stored.entries()) run.writeBigUInt64BE(value, 2 + 8 * index);
  return run;
}

export function cutIntegers(bytes: Uint8Array, encoding: IntegerEncoding, span: Span): Uint8Array {
  const runs = Array.from(runsIn(bytes, encoding, span), (run) => run.whole ?? encodeIntegers(run.values(), encoding));
  return Buffer.concat(runs);
}

/** The first `count` of a stream of bytes. */
export function decodeBytes(bytes: Uint8Array, count: number): Uint8Array {
  const input = new Cursor(bytes);
  const runs: Uint8Array[] = [];
  for (let passed = 0; passed < count; passed += runs.at(-1)?.length ?? 0) {
    const header = input.byte();
    runs.push(header >= 128 ? input.take(256 - header) : Buffer.alloc(header + 3, input.byte()));
  }
  return Buffer.concat(runs, count);
}

export function encodeBytes(values: Uint8Array): Uint8Array {
  return asLiterals(values.length, (from, to) => values.subarray(from, to));
}

/** The first `count` of a stream of booleans, as 0 or 1. */
export function decodeBits(bytes: Uint8Array, count: number): Uint8Array {
  const packed = decodeBytes(bytes, Math.ceil(count / 8));
  return new Uint8Array(count).map((_, index) => ((packed[index >> 3] as number) >> (7 - (index & 7))) & 1);
}

export function encodeBits(bits: Uint8Array): Uint8Array {
  const packed = new Uint8Array(Math.ceil(bits.length / 8));
  for (const [index, bit] of bits.entries())
    packed[index >> 3] = (packed[index >> 3] as number) | (bit << (7 - (index & 7)));
  return encodeBytes(packed);
}

/** A decimal's digits are a number of any length, whose last byte has the highest bit clear. */
export function cutVarints(bytes: Uint8Array, { from, to }: Span): Uint8Array {
  const input = new Cursor(bytes);
  const skip = (count: number): number => {
    for (let left = count; left > 0; ) if (input.byte() < 128) left--;
    return input.at;
  };
  return bytes.subarray(skip(from), skip(to - from));
}

export function cutBytes(bytes: Uint8Array, { from, to }: Span): Uint8Array {
  const input = new Cursor(bytes);
  input.take(from);
  return input.take(to - from);
}
