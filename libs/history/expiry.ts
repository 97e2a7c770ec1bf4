// Whoever calls these holds the lease `leases.history`. Each can be interrupted and run again: kept files are removed
// before the record that leads to them.

import type { HistoryConfig } from "../config/config.ts";
import { greatest } from "../model/ids.ts";
import type { Storage } from "../storage/storage.ts";
import { STORAGE_CALLS_AT_ONCE } from "../support/async/budgets.ts";
import { mapConcurrently } from "../support/async/concurrency.ts";
import type { Clock } from "../support/clock/clock.ts";
import type { AboutPlace } from "./entries.ts";
import { type Entry, positionOf } from "./entries.ts";
import { fileBatch, writeBatch, writeHead } from "./filing.ts";
import { fold } from "./fold.ts";
import { MovedRoots } from "./moved-roots.ts";
import type { Batch, HistoryReader, View } from "./reader.ts";

export const MOST_SEGMENTS = 600;
export const MOST_UNFILED_BYTES = 8 * 1024 * 1024;
const LONGEST_UNFILED_MS = 3_600_000;
/** A batch expires as a whole, so files are kept for at most this share longer than the window. */
const BATCHES_PER_WINDOW = 10;
/** A large table's base is not written again for a few small changes. */
const SHARE_WORTH_FOLDING = 1 / 4;
const FILES_WORTH_FOLDING = 50;

export interface UpkeepNeeds {
  clock: Clock;
  storage: Storage;
  reader: HistoryReader;
}

export async function removeKept(storage: Storage, view: View, entries: Entry<AboutPlace>[]): Promise<void> {
  const removals = entries.filter((entry) => entry.kind === "removal");
  const mayHaveMoved = removals.some(({ root }) => root !== view.places.base && storage.traitsOf(root).hasZones);
  const moved = new MovedRoots(mayHaveMoved ? await view.aboutPlaces() : []);
  const kept = removals.flatMap((one) => moved.of(one).map((root) => view.places.keptIn(root, one.id)));
  await mapConcurrently(kept, STORAGE_CALLS_AT_ONCE, (uri) => storage.remove(uri));
}

async function expireName(needs: UpkeepNeeds, view: View, name: string, batch: number): Promise<void> {
  const files = (await view.filesOf(name)).filter((file) => file.batch <= batch);
  const [first, ...later] = files;
  if (first === undefined) return;
  const laterBytes = later.reduce((sum, { length }) => sum + length, 0);
  let isWorthIt = laterBytes >= first.length * SHARE_WORTH_FOLDING || later.length >= FILES_WORTH_FOLDING;
  for await (const { kind } of view.entriesIn(name, isWorthIt ? [] : files.slice(-1))) isWorthIt ||= kind === "gone";
  if (isWorthIt) await fold(needs, view, name, files);
}

async function expireBatch(needs: UpkeepNeeds, view: View, { number, lastAt, through }: Batch): Promise<void> {
  const { storage } = needs;
  const { head } = view;
  const { names = [], entries = [] } = (await view.readBatch(number)) ?? {};
  const expiredThrough = greatest(head.expiredThrough, through);
  // First, so that nobody is promised a moment whose files are going.
  const expired = { ...head, expiredAt: Math.max(head.expiredAt, lastAt), expiredThrough };
  await writeHead(storage, view, expired);
  await removeKept(storage, view, entries);
  await mapConcurrently(names, STORAGE_CALLS_AT_ONCE, (name) => expireName(needs, view, name, number));
  const eras = head.eras.filter((_, index) => {
    const next = head.eras[index + 1];
    return next === undefined || positionOf(next.number, 0n) > expiredThrough;
  });
  await storage.remove(view.places.batch(number));
  await writeHead(storage, view, { ...expired, eras, batches: head.batches.filter((one) => one.number !== number) });
}

/** Frees at least that much from one batch, the oldest removals first, or all that it keeps. */
async function shorten({ clock, storage }: UpkeepNeeds, view: View, { number }: Batch, excess: number): Promise<void> {
  const { head } = view;
  const { names = [], entries = [] } = (await view.readBatch(number)) ?? {};
  const doomed = new Set<Entry<AboutPlace>>();
  let [freed, expiredAt] = [0, head.expiredAt];
  for (const entry of entries) {
    if (entry.kind !== "removal" || freed >= excess) continue;
    doomed.add(entry);
    [freed, expiredAt] = [freed + entry.bytes, Math.max(expiredAt, entry.at)];
  }
  const shortened = { ...head, expiredAt, shortenedAt: clock.now() };
  await writeHead(storage, view, shortened);
  await removeKept(storage, view, [...doomed]);
  const bytes = await writeBatch(storage, view, number, { names, entries: entries.filter((one) => !doomed.has(one)) });
  const batches = head.batches.map((batch) => (batch.number === number ? { ...batch, bytes } : batch));
  await writeHead(storage, view, { ...shortened, batches });
}

/** The next thing that the history needs done, if there is one. */
export function nextUpkeep(
  needs: UpkeepNeeds,
  view: View,
  { windowMs, maxBytes }: HistoryConfig,
): (() => Promise<void>) | undefined {
  const { head, segments } = view;
  const now = needs.clock.now();
  const file = (): Promise<void> => fileBatch(needs.storage, view, now);
  const [oldest] = head.batches;
  const isOld = now - (segments[0]?.at ?? now) > Math.min(windowMs / BATCHES_PER_WINDOW, LONGEST_UNFILED_MS);
  const size = segments.reduce((sum, segment) => sum + segment.size, 0);
  if (isOld || segments.length >= MOST_SEGMENTS || size >= MOST_UNFILED_BYTES) return file;
  if (oldest && now - oldest.lastAt > windowMs) return () => expireBatch(needs, view, oldest);
  const excess = view.keptBytes - (maxBytes ?? Infinity);
  if (excess <= 0) return undefined;
  const filled = head.batches.find(({ bytes }) => bytes > 0);
  return filled ? () => shorten(needs, view, filled, excess) : file;
}

/** Files the log, and removes what is past the window or the size cap. Gives the history as that leaves it. */
export async function keepUp(needs: UpkeepNeeds, config: HistoryConfig, signal: AbortSignal): Promise<View> {
  for (;;) {
    const view = await needs.reader.view();
    const work = signal.aborted ? undefined : nextUpkeep(needs, view, config);
    if (work === undefined) return view;
    await work();
  }
}
