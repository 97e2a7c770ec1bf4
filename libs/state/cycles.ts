/** The stored form of a policy's history. */

export interface Failure {
  /** One of libs/errors/codes.ts. */
  code: number;
  stage: "dump" | "load";
  message: string;
}

/** All that a policy's appliers have done. It only grows, so a cycle's share is a difference. */
export interface LoadTotals {
  files: number;
  bytes: number;
  tablesInstalled: number;
  tablesAdded: number;
}

export const NO_TOTALS: LoadTotals = { files: 0, bytes: 0, tablesInstalled: 0, tablesAdded: 0 };

export interface Cycle {
  type: "bootstrap" | "incremental";
  state: "running" | "succeeded" | "failed" | "skipped";
  /** Why a bootstrap began, or why the cycle was skipped. */
  reason: string | null;
  startedAt: number;
  dumpedAt: number | null;
  loadStartedAt: number | null;
  endedAt: number | null;
  /** It accounts for the source's events after the first id, up to the second. */
  afterEventId: bigint;
  throughEventId: bigint;
  /** Those of them that changed something in the policy. */
  events: number;
  /** Written to staging. */
  dumpBytes: number;
  load: LoadTotals;
  failure: Failure | null;
}
