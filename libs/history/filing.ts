import { greatest } from "../model/ids.ts";
import { toText } from "../state/records.ts";
import type { Storage } from "../storage/storage.ts";
import { STORAGE_CALLS_AT_ONCE } from "../support/async/budgets.ts";
import { chunksByWeight, mapConcurrently } from "../support/async/concurrency.ts";
import { joinUri } from "../support/uri.ts";
import type { AboutPlace } from "./entries.ts";
import { type Entry, isStep, positionOf } from "./entries.ts";
import { encodeFile, padded, writeWhole } from "./files.ts";
import { type FiledHeader, type Head, type View, withEra } from "./reader.ts";

const BATCH_BYTES = 32 * 1024 * 1024;
const WRITERS_KEPT = 100;

export function writeHead(storage: Storage, { places }: View, head: Head): Promise<void> {
  return writeWhole(storage, places.head, encodeFile(head));
}

/** Gives the bytes that its removals keep. */
export async function writeBatch(
  storage: Storage,
  { places }: View,
  number: number,
  { names, entries }: { names: string[]; entries: Entry<AboutPlace>[] },
): Promise<number> {
  await writeWhole(storage, places.batch(number), encodeFile({ names }, entries.map(toText)));
  return entries.reduce((sum, entry) => sum + (entry.kind === "removal" ? entry.bytes : 0), 0);
}

/**
 * Files the oldest segments as one batch. It counts once the head is written. If it is interrupted before that, the
 * next filing begins with the same segments, and replaces those files.
 */
export async function fileBatch(storage: Storage, view: View, now: number, alsoNames: string[] = []): Promise<void> {
  const { head, places } = view;
  const [segments = []] = chunksByWeight(view.segments, BATCH_BYTES, ({ size }) => size);
  const number = head.batch + 1;
  const byName = new Map<string, Entry[]>();
  let through = 0n;
  for (const entry of segments.flatMap((segment) => [...segment.byName.values()].flat())) {
    if (!byName.get(entry.name)?.push(entry)) byName.set(entry.name, [entry]);
    if (isStep(entry)) through = greatest(through, positionOf(entry.era, entry.moment.through));
  }
  await mapConcurrently([...byName], STORAGE_CALLS_AT_ONCE, async ([name, entries]) => {
    const previous = head.batch === 0 ? null : ((await view.filesOf(name)).at(-1)?.batch ?? null);
    const header: FiledHeader = { name, previous };
    await storage.write(joinUri(places.entriesOf(name), padded(number)), encodeFile(header, entries.map(toText)));
  });
  const entries = segments.flatMap(({ aboutPlaces }) => aboutPlaces);
  const bytes = await writeBatch(storage, view, number, { names: [...byName.keys(), ...alsoNames], entries });

  const writers = { ...head.writers, ...Object.fromEntries(segments.map((one) => [one.writer, one.number])) };
  const recent = Object.keys(writers).sort().slice(-WRITERS_KEPT);
  await writeHead(storage, view, {
    ...head,
    batch: number,
    batches: [...head.batches, { number, lastAt: segments.at(-1)?.at ?? now, through, bytes }],
    writers: Object.fromEntries(recent.map((writer) => [writer, writers[writer] ?? 0])),
    broken: view.broken.filter((writer) => recent.includes(writer)),
    eras: segments.reduce((eras, { era }) => withEra(eras, era), head.eras),
  });
  const [oldest = ""] = recent;
  // What a writer left half written goes once that writer is long past.
  const filed = view.logged.filter(({ writer, number }) => number <= (writers[writer] ?? 0) || writer < oldest);
  await mapConcurrently(filed, STORAGE_CALLS_AT_ONCE, ({ file }) => storage.remove(joinUri(places.log, file)));
}
