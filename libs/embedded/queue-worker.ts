import { randomUUID } from "node:crypto";
import { grant, holderAt, revoke } from "./leases.ts";
import { type Reader, valueAt, type Writer } from "./records.ts";
import type { StoreHandle } from "./store-handle.ts";
import type { Entry, Topic } from "./topic.ts";

/** How long a dead worker's records wait before another takes them. */
const CLAIM_MS = 4000;
/** How often a worker renews its claims, and looks for those that others have let lapse. */
const ROUND_MS = 1000;
const PAGE_RECORDS = 100;

/** One call of `Bus.work`. A record stays in the queue, under a lease, until its handler has resolved. */
export class QueueWorker {
  private readonly name = randomUUID();
  private readonly running = new Map<number, { entry: Entry; ended: Promise<void> }>();
  private readonly handled: Entry[] = [];
  private readonly failed: Entry[] = [];
  private readonly failures: unknown[] = [];
  private renewedAt = performance.now();

  constructor(
    private readonly store: StoreHandle,
    private readonly topic: Topic,
    private readonly concurrency: number,
    private readonly handle: (value: Buffer) => Promise<void>,
  ) {}

  /** Resolves once it has no more use for the store. At `closing` it gives up its records without waiting for them. */
  async serve(stop: AbortSignal, closing: AbortSignal): Promise<void> {
    const { store, topic } = this;
    const isTaking = (): boolean => !stop.aborted && !closing.aborted && this.failures.length === 0;
    const room = (): number => (isTaking() ? this.concurrency - this.running.size : 0);
    const hasEnded = (): boolean => this.handled.length + this.failed.length > 0;
    const isDone = (): boolean => !isTaking() && this.running.size === 0;
    const end = (): number => store.read((reader) => topic.end(reader));
    const wake = (): void => store.watcher.look();
    stop.addEventListener("abort", wake);
    try {
      while (!closing.aborted && !isDone()) {
        const [seenEnd, seenAt] = [end(), performance.now()];
        if (hasEnded() || this.isRenewalDue() || store.read((reader) => this.unclaimed(reader, room())).length > 0) {
          const taken = await store.write((writer) => {
            this.settle(writer);
            return this.claim(writer, room());
          });
          for (const { entry, value } of taken) {
            if (isTaking()) this.start(entry, value);
            else this.failed.push(entry);
          }
          continue;
        }
        const hasNews = (): boolean => room() > 0 && (performance.now() - seenAt >= ROUND_MS || end() !== seenEnd);
        await store.watcher.until(() => hasEnded() || isDone() || this.isRenewalDue() || hasNews(), closing);
      }
      for (const { entry } of this.running.values()) this.failed.push(entry);
      if (hasEnded()) await store.write((writer) => this.settle(writer));
    } catch (error) {
      this.failures.push(error);
    }
    stop.removeEventListener("abort", wake);
  }

  /** After `serve`: waits for the handlers, and throws the first failure. */
  async finish(): Promise<void> {
    await Promise.all([...this.running.values()].map(({ ended }) => ended));
    if (this.failures.length > 0) throw this.failures[0];
  }

  private isRenewalDue(): boolean {
    return this.running.size > 0 && performance.now() - this.renewedAt >= ROUND_MS;
  }

  private settle(writer: Writer): void {
    const { topic, name } = this;
    if (this.isRenewalDue()) {
      this.renewedAt = performance.now();
      for (const { entry } of this.running.values()) {
        const key = topic.claimKey(entry);
        // Another worker may have taken it while this one stood still, and even finished it.
        const isOurs = (holderAt(writer, key) ?? name) === name && writer.keys(entry.key, 1).length > 0;
        if (isOurs) grant(writer, key, name, CLAIM_MS);
      }
    }
    topic.remove(writer, this.handled.splice(0));
    for (const entry of this.failed.splice(0)) revoke(writer, topic.claimKey(entry), name);
  }

  private claim(writer: Writer, most: number): { entry: Entry; value: Buffer }[] {
    return this.unclaimed(writer, most).map((entry) => {
      grant(writer, this.topic.claimKey(entry), this.name, CLAIM_MS);
      return { entry, value: valueAt(writer, entry.key) };
    });
  }

  /** The oldest are taken first, so the search passes over no more records than are being worked on. */
  private unclaimed(reader: Reader, most: number): Entry[] {
    const found: Entry[] = [];
    for (let from = 0; found.length < most; ) {
      const page = this.topic.entries(reader, from, PAGE_RECORDS);
      for (const entry of page) {
        from = entry.position + 1;
        if (found.length === most || this.running.has(entry.position)) continue;
        if (holderAt(reader, this.topic.claimKey(entry)) === undefined) found.push(entry);
      }
      if (page.length < PAGE_RECORDS) break;
    }
    return found;
  }

  private start(entry: Entry, value: Buffer): void {
    const ended = (async (): Promise<void> => this.handle(value))().then(
      () => this.end(entry, this.handled),
      (error: unknown) => {
        this.failures.push(error);
        this.end(entry, this.failed);
      },
    );
    this.running.set(entry.position, { entry, ended });
  }

  private end(entry: Entry, outcomes: Entry[]): void {
    this.running.delete(entry.position);
    outcomes.push(entry);
    this.store.watcher.look();
  }
}
