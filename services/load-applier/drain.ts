import { cancellation, pause, runTogether } from "../../libs/async/signals.ts";
import { nameFromKey } from "../../libs/rules/names.ts";
import type { DumpCursor, LoadCursor } from "../../libs/state/layout.ts";
import { runGeneration } from "./generation.ts";
import { Ledger } from "./state/ledger.ts";
import { takeOver } from "./state/takeover.ts";
import { StreamBroken } from "./stream/intake.ts";
import type { Tenure } from "./tenure.ts";
import { Replays } from "./transactions/replays.ts";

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
export async function drain(tenure: Tenure, { patienceMs, runCopier }: DrainOptions): Promise<void> {
  const { clock, config, log, stored } = tenure;
  const ledger = await Ledger.load(tenure);
  takeOver(tenure, ledger);
  await ledger.journal.flush();
  const [dump, from] = [await stored.dumpCursor.get(), await stored.loadCursor.get()];
  if (dump && from && isBehind(from, dump)) {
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
      await runTogether(tenure.lease.lost, [watch, (signal) => runGeneration(tenure, ledger, dump, from, signal)]);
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

/** Aborts every replay of the policy. No stream can go on after this. */
export async function closeReplays(tenure: Tenure): Promise<void> {
  await tenure.lease.commit([tenure.stored.replays.clear()]);
  await new Replays(tenure, await Ledger.load(tenure)).abortStrays();
}
