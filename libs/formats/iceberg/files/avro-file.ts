import { deflateRawSync } from "node:zlib";
import { AvroRecord, eachItem, encodeBytes, type Shape, shapeOf } from "./avro-records.ts";
import { ByteReader, check, decoding, encodeSigned, MOST_BYTES } from "./bytes.ts";
import { type Codec, decompress } from "./codecs.ts";

const MAGIC = Buffer.from("Obj\x01");
const SYNC_BYTES = 16;
const SNAPPY_CHECKSUM_BYTES = 4;
const CODECS = new Map<string, Codec>([
  ["null", "none"],
  ["deflate", "deflate"],
  ["snappy", "snappy"],
  ["zstandard", "zstd"],
]);

export const isAvro = (bytes: Buffer): boolean => bytes.subarray(0, MAGIC.length).equals(MAGIC);

/** An Avro container file. It throws Malformed. */
export class AvroFile {
  private readonly header = new Map<string, Buffer>();
  private readonly shape: Shape;
  private readonly codec: Codec;
  private readonly sync: Buffer;
  private readonly body: Buffer;

  constructor(bytes: Buffer) {
    const reader = new ByteReader(bytes);
    check(isAvro(reader.take(MAGIC.length)), "is not an Avro file");
    eachItem(reader, () => this.header.set(reader.take(reader.signed()).toString(), reader.take(reader.signed())));
    this.shape = decoding("a schema", () => shapeOf(JSON.parse(`${this.header.get("avro.schema")}`)));
    const codec = CODECS.get(`${this.header.get("avro.codec") ?? "null"}`);
    check(codec !== undefined, "is compressed in a way that Skep does not read");
    this.codec = codec;
    this.sync = reader.take(SYNC_BYTES);
    this.body = reader.take(reader.left);
  }

  /** Each is decoded as it is asked for. */
  *blocks(): Iterable<AvroRecord[]> {
    let room = MOST_BYTES;
    for (const reader = new ByteReader(this.body); reader.left > 0; ) {
      const count = reader.signed();
      const packed = reader.take(reader.signed());
      check(reader.take(SYNC_BYTES).equals(this.sync), "has a damaged block");
      const content = this.codec === "snappy" ? packed.subarray(0, -SNAPPY_CHECKSUM_BYTES) : packed;
      const block = new ByteReader(decompress(this.codec, content, room));
      room -= block.left;
      check(count >= 0 && count <= block.left, "has a damaged block");
      const records = Array.from({ length: count }, () => new AvroRecord(this.shape, block));
      check(block.left === 0, "has a damaged block");
      yield records;
    }
  }

  /** The same file, with the same header and blocks, after `change` has seen each block's records. */
  async rewrite(change: (records: AvroRecord[]) => Promise<void>): Promise<Buffer> {
    const header = new Map(this.header).set("avro.codec", Buffer.from("deflate"));
    const entries = [...header].flatMap(([key, value]) => [encodeBytes(Buffer.from(key)), encodeBytes(value)]);
    const parts = [MAGIC, encodeSigned(header.size), ...entries, encodeSigned(0), this.sync];
    for (const records of this.blocks()) {
      await change(records);
      const packed = deflateRawSync(Buffer.concat(records.map((one) => one.toBuffer())));
      parts.push(encodeSigned(records.length), encodeBytes(packed), this.sync);
    }
    return Buffer.concat(parts);
  }
}
