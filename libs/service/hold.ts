import { cancellation, pause } from "../async/signals.ts";
import { leases, type PolicyState } from "../state/layout.ts";
import type { Dependencies } from "./dependencies.ts";
import { type Lease, runWithLease } from "./lease.ts";

const POLL_MS = 1_000;

/**
 * As `runWithLease`, but only while the policy has no hold. Under one, the work is stopped as by a signal and the lease
 * is given up, so whoever set the hold and then finds the lease free knows that the work has ended.
 */
export async function runUnlessHeld(
  needs: Pick<Dependencies, "config" | "clock" | "log" | "state">,
  { hold }: PolicyState,
  name: string,
  stop: AbortSignal,
  work: (lease: Lease, stop: AbortSignal) => Promise<void>,
): Promise<void> {
  const { clock, log } = needs;
  for (let isHeld = false; !stop.aborted; isHeld = !isHeld) {
    const turn = cancellation(stop);
    const check = async (): Promise<void> => {
      if (((await hold.get()) !== undefined) !== isHeld) turn.abort();
    };
    const watching = (async (): Promise<void> => {
      while (await pause(clock, POLL_MS, turn.signal)) await check().catch(() => undefined);
    })();
    await runWithLease(needs, isHeld ? leases.held(name) : name, turn.signal, async (lease) => {
      // Only now, since a hold that was set before the lease was taken may have been taken for obeyed.
      await check();
      if (turn.signal.aborted) return;
      if (!isHeld) return work(lease, turn.signal);
      log.info({}, "Paused.");
      const standing = cancellation(turn.signal, lease.lost);
      while (await pause(clock, POLL_MS * 60, standing.signal));
    });
    await watching;
  }
}
