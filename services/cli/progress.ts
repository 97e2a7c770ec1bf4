import type { PolicyState } from "../../libs/state/layout.ts";
import { count, formatBytes, formatDuration } from "../../libs/support/amounts.ts";
import { pause } from "../../libs/support/async/signals.ts";
import type { Clock } from "../../libs/support/clock/clock.ts";

const REDRAW_MS = 250;
const LOG_EVERY_MS = 5_000;
const CLEAR_LINE = "\r\x1b[K";

export interface Tally {
  tablesDone: number;
  tablesLeft: number;
  bytesDone: number;
  bytesLeft: number;
  /** Dumped and not yet loaded. */
  eventsLeft: number;
}

/** Tables are listed as they come up, so the bytes are only those known so far; the slower estimate is shown. */
export function describeProgress(tally: Tally, elapsedMs: number): string {
  const { tablesDone, tablesLeft, bytesDone, bytesLeft, eventsLeft } = tally;
  const estimate = (done: number, left: number): number => (done > 0 ? (elapsedMs * left) / done : 0);
  const timeLeft = Math.max(estimate(tablesDone, tablesLeft), estimate(bytesDone, bytesLeft));
  return [
    `${tablesDone} of ${count(tablesDone + tablesLeft, "table")}`,
    `${formatBytes(bytesDone)} of ${formatBytes(bytesDone + bytesLeft)}`,
    ...(eventsLeft > 0 ? [`${count(eventsLeft, "event")} to apply`] : []),
    ...(timeLeft > 0 ? [`about ${formatDuration(timeLeft)} left`] : []),
  ].join(", ");
}

/** Shows one command's own progress on standard error: redrawn on a terminal, and otherwise a line now and then. */
export function progressLine(clock: Clock): { show(tally: Omit<Tally, "eventsLeft">): void; end(): void } {
  const { stderr } = process;
  const startedAt = clock.elapsed();
  let shownAt = startedAt;
  return {
    show(tally) {
      if (clock.elapsed() - shownAt < (stderr.isTTY ? REDRAW_MS : LOG_EVERY_MS)) return;
      shownAt = clock.elapsed();
      const line = describeProgress({ ...tally, eventsLeft: 0 }, shownAt - startedAt);
      stderr.write(stderr.isTTY ? `${CLEAR_LINE}${line.slice(0, (stderr.columns || 80) - 1)}\r` : `${line}\n`);
    },
    end() {
      if (stderr.isTTY && shownAt > startedAt) stderr.write(CLEAR_LINE);
    },
  };
}

async function readTally(policies: PolicyState[]): Promise<Tally> {
  const tally = { tablesDone: 0, tablesLeft: 0, bytesDone: 0, bytesLeft: 0, eventsLeft: 0 };
  for (const stored of policies) {
    const [progress, dirty, dump, load] = await Promise.all([
      stored.progress.get(),
      stored.dirty.count(),
      stored.dumpCursor.get(),
      stored.loadCursor.get(),
    ]);
    tally.tablesDone += progress?.tablesInstalled ?? 0;
    tally.tablesLeft += dirty;
    tally.bytesDone += progress?.bytesCopied ?? 0;
    tally.bytesLeft += progress?.bytesPending ?? 0;
    if (dump && dump.generation === load?.generation) tally.eventsLeft += Number(dump.eventId - load.eventId);
  }
  return tally;
}

/** Keeps one line on standard error up to date until the signal, if that is a terminal and there is work to show. */
export async function showProgress(clock: Clock, policies: PolicyState[], signal: AbortSignal): Promise<void> {
  const { stderr } = process;
  if (!stderr.isTTY) return;
  let start: { tally: Tally; at: number } | undefined;
  let isDrawn = false;
  while (await pause(clock, REDRAW_MS, signal)) {
    const tally = await readTally(policies).catch(() => undefined);
    if (tally === undefined) continue;
    // The counts start again with each applier.
    if (!start || tally.tablesDone < start.tally.tablesDone || tally.bytesDone < start.tally.bytesDone) {
      start = { tally, at: clock.elapsed() };
    }
    if (tally.tablesLeft + tally.bytesLeft + tally.eventsLeft === 0) {
      if (isDrawn) stderr.write(CLEAR_LINE);
      isDrawn = false;
      start = { tally, at: clock.elapsed() };
      continue;
    }
    const since = {
      tablesDone: tally.tablesDone - start.tally.tablesDone,
      bytesDone: tally.bytesDone - start.tally.bytesDone,
    };
    const line = describeProgress({ ...tally, ...since }, clock.elapsed() - start.at);
    stderr.write(`${CLEAR_LINE}${line.slice(0, (stderr.columns || 80) - 1)}\r`);
    isDrawn = true;
  }
  if (isDrawn) stderr.write(CLEAR_LINE);
}
