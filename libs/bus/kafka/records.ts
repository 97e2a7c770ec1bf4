import type { KafkaMessage, Message } from "kafkajs";
import { findCause } from "./errors.ts";
import type { Framed } from "./frames.ts";
import { type KafkaSession, REQUEST_TIMEOUT_MS } from "./session.ts";
import type { Topic } from "./topics.ts";

/** The broker answers as soon as there is a record, so a long wait adds no lag. */
const FETCH_WAIT_MS = 5000;
const FETCH_BYTES = 1024 * 1024;
const ALL_REPLICAS = -1;
const READ_UNCOMMITTED = 0;
const FRAME_HEADER = "skep-frame";

export interface OutgoingRecord extends Framed {
  partition: number;
  key?: string;
}

export interface StoredRecord extends Framed {
  partition: number;
  offset: bigint;
  key?: string;
}

export type Fetched = { records: StoredRecord[] } | { outOfRangePartition: number };

interface ProduceResponse {
  topics: { partitions: { partition: number; baseOffset: string }[] }[];
}

interface FetchResponse {
  responses: { partitions: { partition: number; messages: KafkaMessage[] }[] }[];
}

/**
 * Resolves with the offset of the first record in each partition. The writes are not idempotent, as kafkajs can
 * reuse a sequence number and so have the broker drop a new record as a repeat.
 */
export async function produceRecords(
  session: KafkaSession,
  topic: Topic,
  records: OutgoingRecord[],
): Promise<Map<number, bigint>> {
  const messagesFor = (partition: number): Message[] =>
    records
      .filter((record) => record.partition === partition)
      .map(({ key, value, frame }) => ({ key, value, headers: frame ? { [FRAME_HEADER]: frame } : {} }));
  const send = async (nodeId: string, partitions: number[]): Promise<ProduceResponse> => {
    const broker = await session.cluster.findBroker({ nodeId });
    const batches = partitions.map((partition) => ({ partition, messages: messagesFor(partition) }));
    return broker.produce({
      topicData: [{ topic: session.nameOf(topic), partitions: batches }],
      acks: ALL_REPLICAS,
      timeout: REQUEST_TIMEOUT_MS,
    });
  };
  const leaders = session.leadersOf(topic, [...new Set(records.map((record) => record.partition))]);
  const responses = await Promise.all(leaders.map((leader) => session.request(() => send(...leader))));
  const stored = responses.flatMap((response) => response.topics).flatMap(({ partitions }) => partitions);
  return new Map(stored.map(({ partition, baseOffset }) => [partition, BigInt(baseOffset)]));
}

/** The records from an offset on, for partitions that one broker leads. */
export async function fetchRecords(
  session: KafkaSession,
  topic: Topic,
  offsets: Map<number, bigint>,
): Promise<Fetched> {
  const [leader, ...others] = session.leadersOf(topic, [...offsets.keys()]);
  if (!leader || others.length > 0) throw new Error("the leaders of the partitions have changed");
  const partitions = [...offsets].map(([partition, offset]) => ({
    partition,
    fetchOffset: String(offset),
    maxBytes: Math.ceil(FETCH_BYTES / offsets.size),
  }));
  let response: FetchResponse;
  try {
    response = await session.request(async () => {
      const broker = await session.cluster.findBroker({ nodeId: leader[0] });
      return broker.fetch({
        topics: [{ topic: session.nameOf(topic), partitions }],
        isolationLevel: READ_UNCOMMITTED,
        maxWaitTime: FETCH_WAIT_MS,
        maxBytes: FETCH_BYTES,
      });
    }, FETCH_WAIT_MS);
  } catch (error) {
    const outOfRange = findCause(error, "OFFSET_OUT_OF_RANGE");
    if (outOfRange && "partition" in outOfRange) return { outOfRangePartition: Number(outOfRange.partition) };
    throw error;
  }
  const records = response.responses
    .flatMap((topicResponse) => topicResponse.partitions)
    .flatMap(({ partition, messages }) => messages.map((message) => toStoredRecord(partition, message)));
  // The broker sends whole batches, and the first may start before the offset.
  return { records: records.filter(({ partition, offset }) => offset >= (offsets.get(partition) ?? 0n)) };
}

/** The offset of a partition's oldest record, or the one that its next record will get. */
export async function findOffset(
  session: KafkaSession,
  topic: Topic,
  partition: number,
  which: "oldest" | "end",
): Promise<bigint> {
  const query = { topic: session.nameOf(topic), partitions: [{ partition }], fromBeginning: which === "oldest" };
  const [found] = await session.request(() => session.cluster.fetchTopicsOffset([query]));
  const offset = BigInt(found?.partitions[0]?.offset ?? -1);
  if (offset < 0n) throw new Error(`it gave no offset for partition ${partition} of ${query.topic}`);
  return offset;
}

function toStoredRecord(partition: number, { offset, key, value, headers }: KafkaMessage): StoredRecord {
  return {
    partition,
    offset: BigInt(offset),
    key: key?.toString(),
    value: value ?? Buffer.alloc(0),
    frame: headers?.[FRAME_HEADER]?.toString(),
  };
}
