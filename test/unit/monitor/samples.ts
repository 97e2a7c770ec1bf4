import type { CycleReport } from "../../../libs/control/history.ts";
import type { Reading } from "../../../libs/monitor/summary.ts";
import { censusOf, type Summary } from "../../../libs/monitor/summary.ts";
import { renderMetrics } from "../../../libs/monitor/web/metrics.ts";

export const NOW = Date.parse("2030-01-01T12:30:00Z");
export const EARLIER = "2030-01-01T12:00:00.000Z";

export const VERIFIED: NonNullable<Summary["verification"]> = {
  startedAt: EARLIER,
  endedAt: EARLIER,
  checksums: false,
  tables: 2,
  lagging: 0,
  drifted: 0,
  drift: [],
  isRepairRequested: false,
  error: null,
};

const STAGE = { state: "succeeded", startedAt: EARLIER, endedAt: EARLIER, bytes: 0, error: null } as const;
export const CYCLE: CycleReport = {
  id: "1",
  type: "incremental",
  state: "succeeded",
  reason: null,
  startedAt: EARLIER,
  endedAt: EARLIER,
  afterEventId: 1n,
  throughEventId: 9n,
  dump: STAGE,
  load: { ...STAGE, files: 0 },
};

/** Of a policy that is up to date, but for the changes. */
export function reading(changes: Partial<Summary> = {}): Reading {
  const summary: Summary = {
    name: "sales",
    phase: "incremental",
    direction: "forward",
    failover: null,
    lag: { events: 0, seconds: 0 },
    watermarks: { source: 9n, tailed: 9n, dumped: 9n, loaded: 9n },
    running: { tailer: true, dumpWriter: true, loadApplier: true },
    openTransactions: 0,
    progress: { tablesInstalled: 2, filesCopied: 2, bytesCopied: 20, filesPending: 0, bytesPending: 0 },
    listings: { made: 1, skipped: 1 },
    brake: null,
    dirty: censusOf([]),
    tables: 2,
    skipped: 0,
    incomplete: 0,
    problems: [],
    troubled: { tailer: false, dumpWriter: false, loadApplier: false },
    history: { windowSeconds: 86_400, bytes: 20, earliest: EARLIER, isShortened: false, problem: null },
    sweptAt: EARLIER,
    transfers: [],
    stopped: null,
    pausedAt: null,
    nextCycleAt: EARLIER,
    verification: VERIFIED,
    backlog: { tailer: 0, dumpWriter: 0, loadApplier: 0 },
    expiry: { retentionSeconds: 86_400, secondsLeft: 86_400 },
    isScheduled: false,
    overdueSeconds: 0,
    stalledSeconds: 0,
    runningCycle: null,
    lastCycle: CYCLE,
    ...changes,
  };
  return { name: "sales", readAt: NOW, summary, problem: null };
}

export function metricsOf(one: Reading, now = NOW): Promise<string> {
  return renderMetrics("skep", { components: ["dashboard"], isReady: true }, [one], now);
}

export const everyMetric = (): Promise<string> => metricsOf(reading());
