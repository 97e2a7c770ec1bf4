import { randomUUID } from "node:crypto";
import { onTestFinished, vi } from "vitest";
import type { Bus, Delivery, LogTopic, QueueTopic } from "../../libs/bus/bus.ts";

export const buffers = (...texts: string[]): Buffer[] => texts.map((text) => Buffer.from(text));
export const textsOf = (deliveries: Delivery[]): string[] => deliveries.map(({ value }) => value.toString());
export const numbered = (count: number): string[] => Array.from({ length: count }, (_, index) => String(index));

/** The limit only turns a hang into a failure. */
export const eventually = (check: () => unknown): Promise<unknown> =>
  vi.waitFor(check, { timeout: 30_000, interval: 10 });

export function gate(): { opened: Promise<void>; open(): void } {
  let open = (): void => {};
  const opened = new Promise<void>((resolve) => {
    open = resolve;
  });
  return { opened, open };
}

/** Follows until that many records have come. */
export async function read(bus: Bus, topic: LogTopic, key: string, from: bigint, count: number): Promise<Delivery[]> {
  const deliveries: Delivery[] = [];
  for await (const group of bus.follow(topic, key, from, new AbortController().signal)) {
    if (group.length === 0) throw new Error("An empty group was delivered.");
    deliveries.push(...group);
    if (deliveries.length >= count) break;
  }
  return deliveries;
}

export function startFollowing(
  bus: Bus,
  topic: LogTopic,
  key: string,
  from: bigint,
): { seen: Delivery[]; done: Promise<void>; abort(): void } {
  const controller = new AbortController();
  const seen: Delivery[] = [];
  const done = (async () => {
    for await (const group of bus.follow(topic, key, from, controller.signal)) seen.push(...group);
  })();
  onTestFinished(() => controller.abort());
  return { seen, done, abort: () => controller.abort() };
}

export interface Worker {
  started: string[];
  done: Promise<void>;
  abort(): void;
}

/** One test's tasks. Tests share the queue, so its workers pass over what an earlier test left there. */
export function createTasks(topic: QueueTopic = "copy-tasks"): {
  enqueue(bus: Bus, names: string[], share?: number): Promise<void>;
  work(bus: Bus, concurrency: number, handle?: (name: string) => unknown): Worker;
} {
  const prefix = randomUUID();
  return {
    enqueue: (bus, names, share) => bus.enqueue(topic, buffers(...names.map((name) => prefix + name)), share),
    work(bus, concurrency, handle) {
      const controller = new AbortController();
      const started: string[] = [];
      const handleOwn = async (value: Buffer): Promise<void> => {
        if (!value.toString().startsWith(prefix)) return;
        const name = value.toString().slice(prefix.length);
        started.push(name);
        await handle?.(name);
      };
      const done = bus.work(topic, concurrency, handleOwn, controller.signal);
      return { started, done, abort: () => controller.abort() };
    },
  };
}
