/** Topics that are read in order, by key. */
export type LogTopic = "events" | "dumps" | "copy-results";
/** Topics whose records are shared out among workers, in no order. */
export type QueueTopic = "copy-tasks" | "bulk-copy-tasks";

/** A queue has this many shares, and each share one worker at a time. More workers than that would stand idle. */
export const SHARES: Record<QueueTopic, number> = { "copy-tasks": 16, "bulk-copy-tasks": 48 };

/** The largest value that can be published. A log topic's may exceed the broker's own limit. */
export const MAX_LOG_VALUE_BYTES = 64 * 1024 * 1024;
export const MAX_QUEUE_VALUE_BYTES = 512 * 1024;

export interface Delivery {
  value: Buffer;
  /** Where to `follow` from to get what comes after this record. */
  next: bigint;
}

/**
 * Carries records between the services, at least once. A call rejects with UnavailableError when the
 * broker stays away; the records of a rejected call may still have been stored.
 */
export interface Bus {
  /** Resolves once all are durable. The values of one key keep the order of the calls; a run of them may repeat. */
  publish(topic: LogTopic, key: string, values: Buffer[]): Promise<void>;
  /** A position after every record of the key that is published so far, and not after any later one. */
  end(topic: LogTopic, key: string): Promise<bigint>;
  /**
   * The key's records from a position on, in non-empty groups, until the signal ends the iteration.
   * Only a bounded amount is fetched ahead of a slow reader. If the position has expired or does not
   * exist, it starts at the oldest record: readers check continuity themselves.
   */
  follow(topic: LogTopic, key: string, from: bigint, signal: AbortSignal): AsyncIterable<Delivery[]>;

  /** Without a share, the values go to each in turn. */
  enqueue(topic: QueueTopic, values: Buffer[], share?: number): Promise<void>;
  /**
   * Hands records to `handle`, up to `concurrency` at a time; a slow one does not hold up the others. A record
   * whose handler has not resolved when its worker dies goes to another worker. Once the signal is aborted it
   * takes no more, waits for the running handlers and resolves. If a handler rejects, it does the same and rejects.
   */
  work(
    topic: QueueTopic,
    concurrency: number,
    handle: (value: Buffer) => Promise<void>,
    signal: AbortSignal,
  ): Promise<void>;

  close(): Promise<void>;
}
