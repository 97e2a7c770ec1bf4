import { pause } from "../async/signals.ts";
import type { Clock } from "../clock/clock.ts";
import { leases } from "../state/layout.ts";
import type { State } from "../state/state.ts";

const POLL_MS = 100;

/** Waits for a policy's dump-writer and applier to obey a hold. False if the signal came first. */
export async function awaitStandstill(
  { clock, state }: { clock: Clock; state: State },
  policy: string,
  signal: AbortSignal,
): Promise<boolean> {
  for (const lease of [leases.dumpWriter(policy), leases.loadApplier(policy)]) {
    while ((await state.holderOf(lease)) !== undefined) if (!(await pause(clock, POLL_MS, signal))) return false;
  }
  return true;
}
