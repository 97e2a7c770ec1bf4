// Reads the two columns of an ORC file of position deletes. No library for Node reads ORC.

import { ByteReader, check, MOST_BYTES } from "./bytes.ts";
import { type Codec, decompress } from "./codecs.ts";
import { readIntegers } from "./orc-integers.ts";

const CODECS: (Codec | undefined)[] = ["none", "deflate", "snappy", undefined, undefined, "zstd"];
const STREAMS = { data: 1, length: 2, dictionary: 3 };
const [LONG, STRING] = [4, 7];

export const isOrc = (bytes: Buffer): boolean => bytes.toString("latin1", 0, 3) === "ORC";

/** A Protocol Buffers message, by field number. */
class Message {
  private readonly fields: [field: number, value: number | Buffer][] = [];

  constructor(bytes: Buffer) {
    for (const reader = new ByteReader(bytes); reader.left > 0; ) {
      const tag = reader.unsigned();
      const wire = tag % 8;
      check([0, 1, 2, 5].includes(wire), "has a damaged footer");
      const value = wire === 0 ? reader.unsigned() : reader.take(wire === 2 ? reader.unsigned() : wire === 1 ? 8 : 4);
      this.fields.push([Math.floor(tag / 8), value]);
    }
  }

  number(field: number): number {
    return this.numbers(field).at(-1) ?? 0;
  }

  /** Packed or not. */
  numbers(field: number): number[] {
    const numbers: number[] = [];
    for (const [, value] of this.fields.filter(([own]) => own === field)) {
      if (typeof value === "number") numbers.push(value);
      else for (const reader = new ByteReader(value); reader.left > 0; ) numbers.push(reader.unsigned());
    }
    return numbers;
  }

  buffers(field: number): Buffer[] {
    return this.fields.flatMap(([own, value]) => (own === field && typeof value !== "number" ? [value] : []));
  }

  messages(field: number): Message[] {
    return this.buffers(field).map((bytes) => new Message(bytes));
  }
}

/** Gives some of the file's bytes, unpacked. */
type Section = (offset: number, length: number) => Buffer;

function sectionsOf(bytes: Buffer, codec: Codec): Section {
  let room = MOST_BYTES;
  return (offset, length) => {
    const whole = new ByteReader(bytes);
    whole.skip(offset);
    const reader = new ByteReader(whole.take(length));
    const chunks: Buffer[] = [];
    while (reader.left > 0) {
      const header = codec === "none" ? 2 * reader.left + 1 : reader.take(3).readUIntLE(0, 3);
      const chunk = decompress(header % 2 === 1 ? "none" : codec, reader.take(Math.floor(header / 2)), room);
      room -= chunk.length;
      check(room >= 0, "unpacks to more than Skep takes");
      chunks.push(chunk);
    }
    return Buffer.concat(chunks);
  };
}

class Stripe {
  readonly rows: number;
  private readonly footer: Message;

  constructor(
    private readonly section: Section,
    private readonly place: Message,
  ) {
    this.rows = place.number(5);
    this.footer = new Message(section(place.number(1) + place.number(2) + place.number(3), place.number(4)));
  }

  longs(column: number): number[] {
    return this.integers(column, STREAMS.data, this.rows, true);
  }

  strings(column: number): string[] {
    const encoding = this.footer.messages(2)[column];
    const isDictionary = (encoding?.number(1) ?? 0) % 2 === 1;
    const count = isDictionary ? (encoding?.number(2) ?? 0) : this.rows;
    check(count <= this.rows, "has a damaged dictionary");
    const reader = new ByteReader(this.stream(column, isDictionary ? STREAMS.dictionary : STREAMS.data));
    const texts = this.integers(column, STREAMS.length, count).map((length) => reader.take(length).toString());
    if (!isDictionary) return texts;
    return this.integers(column, STREAMS.data, this.rows).map((index) => {
      check(texts[index] !== undefined, "has a damaged dictionary");
      return texts[index];
    });
  }

  /** A null has no value in the stream, which is then too short. */
  private integers(column: number, kind: number, count: number, isSigned = false): number[] {
    const version = (this.footer.messages(2)[column]?.number(1) ?? 0) >= 2 ? 2 : 1;
    return readIntegers(this.stream(column, kind), count, { version, isSigned });
  }

  private stream(column: number, kind: number): Buffer {
    let offset = this.place.number(1);
    for (const stream of this.footer.messages(1)) {
      if (stream.number(1) === kind && stream.number(2) === column) return this.section(offset, stream.number(3));
      offset += stream.number(3);
    }
    return Buffer.alloc(0);
  }
}

/** A stripe at a time. It throws Malformed. */
export function* readOrcDeletes(bytes: Buffer, mostRows: number): Iterable<{ paths: string[]; positions: number[] }> {
  const tailAt = bytes.length - 1 - (bytes.at(-1) ?? 0);
  const tail = new Message(sectionsOf(bytes, "none")(tailAt, bytes.at(-1) ?? 0));
  const codec = CODECS[tail.number(2)];
  check(codec !== undefined, "is compressed in a way that Skep does not read");
  const section = sectionsOf(bytes, codec);
  const footer = new Message(section(tailAt - tail.number(1), tail.number(1)));
  const types = footer.messages(4);
  const columnOf = (name: string, kind: number): number => {
    const column = types[0]?.numbers(2)[types[0].buffers(3).findIndex((one) => `${one}` === name)];
    check(column !== undefined && types[column]?.number(1) === kind, `has no column ${name}`);
    return column;
  };
  const [path, position] = [columnOf("file_path", STRING), columnOf("pos", LONG)];
  const stripes = footer.messages(3);
  const rows = stripes.reduce((sum, one) => sum + one.number(5), 0);
  check(rows === footer.number(6), "has a damaged footer");
  check(rows <= mostRows, `has over ${mostRows} rows`);
  for (const stripe of stripes) {
    const columns = new Stripe(section, stripe);
    yield { paths: columns.strings(path), positions: columns.longs(position) };
  }
}
