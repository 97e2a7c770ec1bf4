import { CHUNK_FRAME, splitValue } from "./frames.ts";
import type { OutgoingRecord } from "./records.ts";

/** Under the broker's limit of 1 MiB for a batch, which kafkajs does not split. */
const SEND_BYTES = 900_000;
/** More than a record's lengths, offset and time take. */
const RECORD_OVERHEAD_BYTES = 64;

/** Stores the records, and resolves with the offset of the first in each partition. */
export type Send = (records: OutgoingRecord[]) => Promise<Map<number, bigint>>;
export type Addressed = Omit<OutgoingRecord, "frame">;

interface Pending {
  /** A function, since a large value's last piece is not known until its chunks are stored. */
  record(): OutgoingRecord;
  /** Of a chunk: the list to add its offset to. */
  chunkOffsets?: bigint[];
  /** Of the last record of a call. */
  call?: { resolve(): void; reject(error: unknown): void };
}

/** Writes values in the order of the calls: one send at a time, each with all that has queued up and fits. */
export class Publisher {
  readonly #send: Send;
  readonly #queue: Pending[] = [];
  #sending = false;

  constructor(send: Send) {
    this.#send = send;
  }

  publish(values: Addressed[]): Promise<void> {
    return new Promise((resolve, reject) => {
      const records = values.flatMap(toPending);
      const last = records.at(-1);
      if (!last) return resolve();
      last.call = { resolve, reject };
      for (const record of records) this.#queue.push(record);
      if (!this.#sending) void this.#drain();
    });
  }

  async #drain(): Promise<void> {
    this.#sending = true;
    try {
      while (this.#queue.length > 0) await this.#sendNext();
    } catch (error) {
      // The calls behind the failed one fail too, or their values would be stored with a gap before them.
      for (const { call } of this.#queue.splice(0)) call?.reject(error);
    }
    this.#sending = false;
  }

  async #sendNext(): Promise<void> {
    const records = this.#nextRecords();
    const offsets = new Map(await this.#send(records));
    const stored = records.map(({ partition }) => {
      const offset = offsets.get(partition);
      if (offset === undefined) throw new Error(`Kafka did not acknowledge the records for partition ${partition}.`);
      offsets.set(partition, offset + 1n);
      return offset;
    });
    for (const [index, offset] of stored.entries()) {
      this.#queue[index]?.chunkOffsets?.push(offset);
      this.#queue[index]?.call?.resolve();
    }
    this.#queue.splice(0, records.length);
  }

  #nextRecords(): OutgoingRecord[] {
    const records: OutgoingRecord[] = [];
    let bytes = 0;
    for (const pending of this.#queue) {
      const record = pending.record();
      const { value, key = "", frame = "" } = record;
      bytes += value.length + Buffer.byteLength(key) + frame.length + RECORD_OVERHEAD_BYTES;
      if (bytes > SEND_BYTES && records.length > 0) break;
      records.push(record);
      // The next record may have to name this one's offset.
      if (pending.chunkOffsets) break;
    }
    return records;
  }
}

function toPending({ partition, key, value }: Addressed): Pending[] {
  const { chunks, finish } = splitValue(value);
  const chunkOffsets: bigint[] = [];
  return [
    ...chunks.map((chunk) => ({ record: () => ({ partition, key, value: chunk, frame: CHUNK_FRAME }), chunkOffsets })),
    { record: () => ({ partition, key, ...finish(chunkOffsets) }) },
  ];
}
