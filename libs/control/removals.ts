import { commandBefore, describeHappening } from "../history/words.ts";
import { evidenceOf, type Happening, type RemovalEvidence } from "../state/evidence.ts";
import { policyState } from "../state/layout.ts";
import type { State } from "../state/state.ts";

/** As `skep history --json` and `skep report --json` print it, with ids as strings. */
export interface RemovalReport extends Happening {
  name: string;
  /** When it was applied to the replica. */
  at: string;
  /** Null if no event brought it. */
  eventId: bigint | null;
  text: string;
  /** Restores the name as it was just before. Null if the history does not reach back so far. */
  command: string | null;
}

export interface Removals {
  /** The latest first. */
  removals: RemovalReport[];
  /** Those that were only counted, in the hours that were read. */
  unlistedRemovals: number;
}

export interface RemovalQuery {
  from?: number;
  to?: number;
  limit?: number;
}

/** What was dropped, truncated and overwritten on a policy's replica. */
export async function readRemovals(state: State, policy: string, query: RemovalQuery): Promise<Removals> {
  const { from = 0, to = Infinity, limit = Infinity } = query;
  const evidence = evidenceOf(state, policy).removals;
  const earliest = (await policyState(state, policy).historyHomes.get())?.[0]?.earliest ?? Infinity;
  const found: RemovalEvidence[] = [];
  for (const hour of (await evidence.hoursBetween(from, to)).reverse()) {
    if (found.length >= limit) break;
    found.push(...(await evidence.in(hour)).filter(({ at }) => at >= from && at <= to).reverse());
  }
  const removals = found.slice(0, limit).map((removal): RemovalReport => {
    const { at, time, unlisted: _, ...rest } = removal;
    const command = time > earliest ? commandBefore(policy, removal.name, removal) : null;
    return { ...rest, at: new Date(at).toISOString(), text: describeHappening(removal), command };
  });
  return { removals, unlistedRemovals: found.reduce((sum, { unlisted = 0 }) => sum + unlisted, 0) };
}
