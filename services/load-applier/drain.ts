import { releaseCleaner } from "../../libs/formats/target.ts";
import type { LeaseHolder } from "../../libs/leases/lease-holder.ts";
import { nameFromKey } from "../../libs/model/names.ts";
import type { TableName } from "../../libs/model/objects.ts";
import { scopeFingerprint } from "../../libs/model/scope.ts";
import { Ledger } from "../../libs/replica/ledger.ts";
import { Replays } from "../../libs/replica/replays.ts";
import type { DumpCursor, LoadCursor } from "../../libs/state/layout.ts";
import { CATALOG_CALLS_AT_ONCE } from "../../libs/support/async/budgets.ts";
import { mapConcurrently } from "../../libs/support/async/concurrency.ts";
import { cancellation, pause, runTogether } from "../../libs/support/async/signals.ts";
import { discardKeptCopies } from "../../libs/transfer/scratch.ts";
import { runGeneration } from "./generation.ts";
import { StreamBroken } from "./stream/intake.ts";
import { takeOver } from "./takeover.ts";

const POLL_MS = 50;

export interface DrainOptions {
  /** It gives up once nothing has moved for that long. */
  patienceMs: number;
  /** Started only if there is something to load. */
  runCopier(stop: AbortSignal): Promise<void>;
}

const isBehind = (load: LoadCursor | undefined, dump: DumpCursor): boolean =>
  load?.generation === dump.generation && load.sequence < dump.sequence;

/** Loads the dumps that are left when the dump-writer has stopped, as far as their files can be had. */
export async function drain(leaseHolder: LeaseHolder, { patienceMs, runCopier }: DrainOptions): Promise<void> {
  const { clock, config, log, stored } = leaseHolder;
  const ledger = await Ledger.load(leaseHolder);
  takeOver(leaseHolder, ledger);
  await ledger.journal.flush();
  const [dump, from] = [await stored.dumpCursor.get(), await stored.loadCursor.get()];
  const isOfOtherPolicy = dump !== undefined && dump.scope !== scopeFingerprint(leaseHolder.policy);
  if (dump && isBehind(from, dump) && isOfOtherPolicy)
    log.warn({}, "The last dumps were made for another version of the policy, and are not loaded.");
  else if (dump && from && isBehind(from, dump)) {
    const watch = async (signal: AbortSignal): Promise<void> => {
      let [seen, movedAt] = ["", clock.elapsed()];
      while (clock.elapsed() - movedAt < patienceMs && (await pause(clock, POLL_MS, signal))) {
        const load = await stored.loadCursor.get();
        if (!isBehind(load, dump)) return;
        const progress = `${load?.sequence} ${ledger.progress.filesCopied} ${ledger.progress.bytesPending}`;
        if (progress !== seen) [seen, movedAt] = [progress, clock.elapsed()];
      }
    };
    const copying = cancellation();
    const copier = runCopier(copying.signal);
    try {
      await runTogether(leaseHolder.lease.lost, [
        watch,
        (signal) => runGeneration(leaseHolder, ledger, dump, from, signal),
      ]);
    } catch (error) {
      if (!(error instanceof StreamBroken)) throw error;
      log.warn({}, error.message);
    } finally {
      copying.abort();
      await copier;
    }
  }
  // A call that got no answer, or whose applier died, must not land once the target is another's to write.
  const isUnsettled = ledger.dirty.keys().some((key) => ledger.isUnsettled(nameFromKey(key)));
  if (isUnsettled) await clock.sleep(config.target.timeoutMs);
}

/**
 * Aborts every replay of the policy. No stream can go on after this. `interrupted` are the target's tables that were
 * behind or being written.
 */
export async function closeReplays(leaseHolder: LeaseHolder, interrupted: TableName[]): Promise<void> {
  const { lease, stored, target } = leaseHolder;
  await lease.commit([stored.replays.clear()]);
  const replays = new Replays(leaseHolder, await Ledger.load(leaseHolder));
  await replays.abortStrays();
  await releaseCleaner(leaseHolder);
  await discardKeptCopies(leaseHolder);
  // Hive takes a table's high-water mark from the transactions that it has not yet forgotten, and remembers an aborted
  // one for longer than an older commit with a higher write id. A last, empty write keeps that commit in view.
  await mapConcurrently(interrupted, CATALOG_CALLS_AT_ONCE, async (onTarget) => {
    const highest = await target.highestAllocatedWriteId(onTarget);
    await lease.confirm();
    if (highest > 0n) await replays.seed(onTarget, highest + 1n, lease.lost);
  });
}
