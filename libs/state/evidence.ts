// What `skep report` and the dashboard look back on. It is kept for 30 days, in a map for each hour.

import { Records } from "./records.ts";
import type { State, Write } from "./state.ts";

export const HOUR_MS = 3_600_000;
export const EVIDENCE_KEPT_MS = 30 * 24 * HOUR_MS;
/** For one policy. Any more are only counted. */
export const REMOVALS_PER_HOUR = 2_000;

/** What can happen to a table, the gravest last. "cleared": files went that someone else had written into the replica. */
export const ACTIONS = [
  "written",
  "altered",
  "partitions added",
  "partition renamed",
  "rows changed",
  "committed",
  "created",
  "renamed",
  "renamed away",
  "skipped",
  "resynced",
  "cleared",
  "expired",
  "overwritten",
  "truncated",
  "partitions dropped",
  "replaced",
  "pruned",
  "dropped",
] as const;
export type Action = (typeof ACTIONS)[number];

export interface Happening {
  action: Action;
  /** The first few. */
  partitions: string[];
  partitionCount: number;
  /** In the files that left the replica. */
  bytes?: number;
  /** The first few of those that Skep had not put there. */
  strangers?: string[];
  strangerCount?: number;
  /** The other name in a rename, or the reason for a resync. */
  detail?: string;
}

export function isRemoval({ action }: Happening): boolean {
  return ACTIONS.indexOf(action) >= ACTIONS.indexOf("cleared");
}

export interface RemovalEvidence extends Happening {
  name: string;
  /** When it was applied, and when it was seen on the source. */
  at: number;
  time: number;
  /** Null if no event brought it. */
  eventId: bigint | null;
  /** Removals in the same hour that were not stored. */
  unlisted?: number;
}

export interface VerificationEvidence {
  startedAt: number;
  endedAt: number;
  checksums: boolean;
  /** The id, in `verifiedTables`, of the tables that it compared. */
  tables: string;
  /** Each name that differed, with its verdict: a packed array, in base64. */
  others: string;
  error: string | null;
}

export class Hourly<Value> {
  /** The hours that have a map. */
  private readonly hours: Records<true>;

  constructor(
    private readonly state: State,
    private readonly key: string,
  ) {
    this.hours = new Records(state, key);
  }

  /** Ids must sort by time. */
  set(at: number, id: string, value: Value): Write[] {
    const hour = Math.floor(at / HOUR_MS);
    return [this.hours.set(String(hour), true), this.recordsOf(hour).set(id, value)];
  }

  get(at: number, id: string): Promise<Value | undefined> {
    return this.recordsOf(Math.floor(at / HOUR_MS)).get(id);
  }

  count(at: number): Promise<number> {
    return this.recordsOf(Math.floor(at / HOUR_MS)).count();
  }

  /** The hours that have something, in order. */
  async hoursBetween(from: number, to: number): Promise<number[]> {
    const hours = [...(await this.hours.all()).keys()].map(Number).sort((one, other) => one - other);
    return hours.filter((hour) => (hour + 1) * HOUR_MS > from && hour * HOUR_MS <= to);
  }

  async in(hour: number): Promise<Value[]> {
    return [...(await this.recordsOf(hour).all())]
      .sort(([one], [other]) => (one < other ? -1 : 1))
      .map(([, one]) => one);
  }

  /** All of each hour that the span touches. */
  async between(from: number, to: number): Promise<Value[]> {
    const values: Value[][] = [];
    for (const hour of await this.hoursBetween(from, to)) values.push(await this.in(hour));
    return values.flat();
  }

  async expired(now: number): Promise<Write[]> {
    const hours = await this.hoursBetween(0, now - EVIDENCE_KEPT_MS - HOUR_MS);
    return hours.flatMap((hour) => [this.recordsOf(hour).clear(), this.hours.delete(String(hour))]);
  }

  private recordsOf(hour: number): Records<Value> {
    return new Records(this.state, `${this.key}:${hour}`);
  }
}

export interface Evidence {
  /** Each value is up to a minute of one process's samples: a packed array, in base64. */
  lag: Hourly<string>;
  removals: Hourly<RemovalEvidence>;
  verifications: Hourly<VerificationEvidence>;
  /** Packed arrays of keys, in base64. */
  verifiedTables: Hourly<string>;
}

export function evidenceOf(state: State, policy: string): Evidence {
  const key = `policy:${policy}`;
  return {
    lag: new Hourly(state, `${key}:lag`),
    removals: new Hourly(state, `${key}:removals`),
    verifications: new Hourly(state, `${key}:verifications`),
    verifiedTables: new Hourly(state, `${key}:verified-tables`),
  };
}

export async function expireEvidence(state: State, policy: string, now: number): Promise<void> {
  const writes = await Promise.all(Object.values(evidenceOf(state, policy)).map((kind) => kind.expired(now)));
  if (writes.flat().length > 0) await state.commit(writes.flat());
}
