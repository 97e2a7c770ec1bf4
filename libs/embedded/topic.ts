import type { LogTopic, QueueTopic } from "../bus/bus.ts";
import { DIGEST_BYTES, digest, keyOf, numberIn } from "./keys.ts";
import type { Reader, Writer } from "./records.ts";

const HOUR_MS = 60 * 60 * 1000;
const WEEK_MS = 7 * 24 * HOUR_MS;

/** The ids are part of the stored format. */
const LAYOUTS: Record<LogTopic | QueueTopic, { id: number; retentionMs: number }> = {
  events: { id: 1, retentionMs: WEEK_MS },
  dumps: { id: 2, retentionMs: WEEK_MS },
  "copy-results": { id: 3, retentionMs: 6 * HOUR_MS },
  "copy-tasks": { id: 4, retentionMs: 6 * HOUR_MS },
  "bulk-copy-tasks": { id: 5, retentionMs: 24 * HOUR_MS },
};

const MAX_TOPIC_BYTES = 1024 ** 3;
/** About what a record's key, checksum and place in a page take. */
const RECORD_OVERHEAD_BYTES = 64;
/** For each append, beyond as many as it adds. It keeps a write short when much has expired at once. */
const RECORDS_TRIMMED = 1000;

interface Head {
  end: number;
  bytes: number;
}

/** All of this is in the record's key, so that it can be passed over or dropped without reading its value. */
export interface Entry {
  key: Buffer;
  position: number;
  storedAt: number;
  bytes: number;
  owner: Buffer;
}

/** A topic's records, in the order they came. All its keys share its positions, as in a Kafka partition. */
export class Topic {
  private readonly id: number;
  private readonly retentionMs: number;
  private readonly headKey: Buffer;

  constructor(
    readonly name: LogTopic | QueueTopic,
    private readonly maxBytes = MAX_TOPIC_BYTES,
  ) {
    this.id = LAYOUTS[name].id;
    this.retentionMs = LAYOUTS[name].retentionMs;
    this.headKey = keyOf("topic", this.id);
  }

  end(reader: Reader): number {
    return this.head(reader).end;
  }

  entries(reader: Reader, from: number, limit: number): Entry[] {
    return reader.keys(keyOf("record", this.id), limit, keyOf("record", this.id, from)).map((key) => ({
      key,
      position: numberIn(key, 1),
      storedAt: numberIn(key, 2),
      bytes: numberIn(key, 3),
      owner: key.subarray(-DIGEST_BYTES),
    }));
  }

  /** Of the lease that a worker has on a queue's record. */
  claimKey({ position }: Entry): Buffer {
    return keyOf("claim", this.id, position);
  }

  /** Also drops the oldest records, if they are past the topic's age or size. */
  append(writer: Writer, key: string, values: Buffer[]): void {
    const [head, owner, now] = [this.head(writer), digest(key), Date.now()];
    for (const value of values) {
      const bytes = value.length + RECORD_OVERHEAD_BYTES;
      writer.put(keyOf("record", this.id, head.end++, now, bytes, owner), value);
      head.bytes += bytes;
    }
    for (let left = values.length + RECORDS_TRIMMED; left > 0; left--) {
      const [oldest] = this.entries(writer, 0, 1);
      if (!oldest || (head.bytes <= this.maxBytes && now - oldest.storedAt <= this.retentionMs)) break;
      this.drop(writer, head, oldest);
    }
    writer.putJson(this.headKey, head);
  }

  /** Passes over those that are gone already. */
  remove(writer: Writer, entries: Entry[]): void {
    if (entries.length === 0) return;
    const head = this.head(writer);
    for (const entry of entries) if (writer.keys(entry.key, 1).length > 0) this.drop(writer, head, entry);
    writer.putJson(this.headKey, head);
  }

  private drop(writer: Writer, head: Head, entry: Entry): void {
    writer.remove(entry.key);
    writer.remove(this.claimKey(entry));
    head.bytes -= entry.bytes;
  }

  private head(reader: Reader): Head {
    return reader.getJson<Head>(this.headKey) ?? { end: 0, bytes: 0 };
  }
}
