import type { Dependencies } from "../leases/dependencies.ts";
import { type Lease, withLease } from "../leases/lease.ts";
import { leases, policyState } from "../state/layout.ts";

type Needs = Pick<Dependencies, "config" | "clock" | "log" | "state">;

/**
 * Runs work that rewrites the history's files, under the lease for that. Work that failed or was killed may have a write
 * on its way, which would replace a newer file. Until that can no longer happen, this gives undefined and runs nothing.
 */
export function inHistoryTurn<Result>(
  needs: Needs,
  policy: string,
  work: (lease: Lease) => Promise<Result>,
): Promise<Result | undefined> {
  const { clock, config, state } = needs;
  const { historyTurn } = policyState(state, policy);
  return withLease(needs, leases.history(policy), async (lease) => {
    const unfinished = await historyTurn.get();
    if (unfinished && unfinished.settlesAt === undefined) {
      await lease.commit([historyTurn.set({ settlesAt: clock.now() + config.target.timeoutMs })]);
      return undefined;
    }
    if (clock.now() < (unfinished?.settlesAt ?? 0)) return undefined;
    await lease.commit([historyTurn.set({})]);
    const result = await work(lease);
    await lease.commit([historyTurn.delete()]);
    return result;
  });
}
