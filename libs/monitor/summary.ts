import { nextTime, type Schedule } from "../config/schedule.ts";
import type { CycleReport } from "../control/history.ts";
import type { DirtyName, PolicyStatus } from "../control/status.ts";
import { isTableName, nameFromKey } from "../model/names.ts";
import { BOOTSTRAP_REASON } from "../state/layout.ts";

const NAMES_KEPT = 3;
/** More are only counted, since reading takes about a kilobyte of memory for each. */
export const MOST_DIRTY_READ = 100_000;

/** What is kept of the dirty names, of which a bootstrap may have a million. */
export interface DirtyCensus {
  count: number;
  /** Those whose last resync failed. Null if there were too many to read. */
  failing: number | null;
  /** Those that a bootstrap has yet to bring. */
  bootstrapTables: number;
  bootstrapDatabases: number;
  oldestSince: string | null;
  /** A few of each kind, the most pressing first. The oldest is among them. */
  examples: DirtyName[];
}

export interface Expiry {
  retentionSeconds: number;
  /** Until the source may purge the first event that the tailer has not read. With none unread, the whole retention. */
  secondsLeft: number;
}

/** A policy's status, with counts in place of its lists. Null is unknown, or not yet there. */
export interface Summary extends Omit<PolicyStatus, "dirty" | "skipped" | "incomplete" | "openTransactions"> {
  dirty: DirtyCensus;
  /** Tables that have a replica. */
  tables: number;
  skipped: number;
  incomplete: number;
  openTransactions: number;
  /** The events that each stage has yet to take from the one before. */
  backlog: Record<keyof PolicyStatus["running"], number | null>;
  expiry: Expiry | null;
  isScheduled: boolean;
  /** The part of the lag that the schedule does not explain. */
  overdueSeconds: number | null;
  /** For how long files have been pending with none copied, as far as this process has seen. */
  stalledSeconds: number;
  runningCycle: CycleReport | null;
  /** The last that succeeded or failed. */
  lastCycle: CycleReport | null;
}

export type Reading = { name: string; readAt: number } & (
  | { summary: Summary; problem: null }
  | { summary: null; problem: string }
);

export function censusOf(dirty: DirtyName[]): DirtyCensus {
  const failing = dirty.filter(({ failures }) => failures > 0);
  const awaited = dirty.filter(({ reason }) => reason.startsWith(BOOTSTRAP_REASON));
  const bootstrapTables = awaited.filter(({ name }) => isTableName(nameFromKey(name))).length;
  const oldestBy = (rankOf: (name: DirtyName) => number): DirtyName[] =>
    dirty.length > 0 ? [dirty.reduce((oldest, name) => (rankOf(name) < rankOf(oldest) ? name : oldest))] : [];
  const oldest = [
    ...oldestBy(({ since }) => Date.parse(since)),
    ...oldestBy(({ afterEventId }) => Number(afterEventId ?? Infinity)),
  ];
  const kinds = [failing, dirty.filter(({ waiting }) => waiting !== null), awaited, dirty, oldest];
  return {
    count: dirty.length,
    failing: failing.length,
    bootstrapTables,
    bootstrapDatabases: awaited.length - bootstrapTables,
    oldestSince: oldest[0]?.since ?? null,
    examples: [...new Set(kinds.flatMap((names) => names.slice(0, NAMES_KEPT)))],
  };
}

/** Of a list that was too long to read. */
export function countOnly(count: number): DirtyCensus {
  return { ...censusOf([]), count, failing: null, bootstrapTables: count };
}

export function backlogOf({ source, tailed, dumped, loaded }: PolicyStatus["watermarks"]): Summary["backlog"] {
  // The ids are read one after another, so a later stage can seem to be ahead.
  const between = (ahead: bigint | null, behind: bigint | null): number | null =>
    ahead === null || behind === null ? null : Math.max(0, Number(ahead - behind));
  return { tailer: between(source, tailed), dumpWriter: between(tailed, dumped), loadApplier: between(dumped, loaded) };
}

/** An event is due when the first cycle after it is. A cycle that is running has until the one after that. */
export function overdueSecondsOf(
  { lag, nextCycleAt }: Pick<PolicyStatus, "lag" | "nextCycleAt">,
  schedule: Schedule | null,
  isCycleRunning: boolean,
  now: number,
): number | null {
  if (lag === null || schedule === null) return lag?.seconds ?? null;
  if (lag.events === 0 && lag.seconds === 0) return 0;
  const first = nextTime(schedule, now - lag.seconds * 1000);
  const due = isCycleRunning
    ? Number.isFinite(first) && nextTime(schedule, first)
    : Math.min(first, nextCycleAt === null ? first : Date.parse(nextCycleAt));
  return due === false ? 0 : Math.min(lag.seconds, Math.max(0, Math.floor((now - due) / 1000)));
}
