/** The largest file, and the most that one may unpack to. */
export const MOST_BYTES = 512 * 1024 * 1024;

/** The file is not what its format says, or passes a limit. The message goes on from the file's name. */
export class Malformed extends Error {}

export function check(holds: boolean, problem: string): asserts holds {
  if (!holds) throw new Malformed(problem);
}

/** For a library's decoder, which may throw anything. */
export function decoding<Result>(what: string, decode: () => Result): Result {
  try {
    return decode();
  } catch (error) {
    throw error instanceof Malformed ? error : new Malformed(`has ${what} that cannot be decoded`, { cause: error });
  }
}

/** Reads forwards, and never past the end. */
export class ByteReader {
  offset = 0;

  constructor(readonly bytes: Buffer) {}

  get left(): number {
    return this.bytes.length - this.offset;
  }

  byte(): number {
    const byte = this.bytes[this.offset++];
    check(byte !== undefined, "is cut short");
    return byte;
  }

  skip(length: number): void {
    check(length >= 0 && length <= this.left, "is cut short");
    this.offset += length;
  }

  take(length: number): Buffer {
    this.skip(length);
    return this.bytes.subarray(this.offset - length, this.offset);
  }

  /** Seven bits to a byte, the lowest first. Above 2^53 it is only near. */
  unsigned(): number {
    for (let value = 0, scale = 1; scale < 2 ** 70; scale *= 128) {
      const byte = this.byte();
      value += (byte & 127) * scale;
      if (byte < 128) return value;
    }
    throw new Malformed("has a number that is too long");
  }

  signed(): number {
    return fromZigzag(this.unsigned());
  }
}

const fromZigzag = (value: number): number => (value % 2 === 0 ? value / 2 : -(value + 1) / 2);

export function encodeSigned(value: number): Buffer {
  const bytes: number[] = [];
  let rest = value < 0 ? -2 * value - 1 : 2 * value;
  for (; rest >= 128; rest = Math.floor(rest / 128)) bytes.push((rest % 128) + 128);
  return Buffer.from([...bytes, rest]);
}
