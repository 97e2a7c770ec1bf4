import { cancellation, drainAfter, pause, runTogether } from "../../libs/async/signals.ts";
import { runWithLease } from "../../libs/service/lease.ts";
import { Staging } from "../../libs/staging/staging.ts";
import { type DumpCursor, leases, policyState } from "../../libs/state/layout.ts";
import type { Context, Needs } from "./context.ts";
import { Cycles } from "./cycles.ts";
import { announceBootstrap, beginGeneration, checkGeneration, type Tenure } from "./generation.ts";
import { History } from "./history.ts";
import { BootstrapNeeded, PolicyStopped } from "./interruptions.ts";
import { Outbox } from "./outbox.ts";
import { PartitionCache } from "./partition-cache.ts";
import { Snapshots } from "./snapshots.ts";
import { Stream } from "./stream.ts";
import { WriteSets } from "./write-sets.ts";
import { Writers } from "./writers.ts";

const DRAIN_MS = 10_000;
const CHECK_EVERY_MS = 2_000;
const OPERATOR_POLL_MS = 500;

async function runGeneration(tenure: Tenure, staging: Staging, saved: DumpCursor, stop: AbortSignal): Promise<void> {
  const { clock, lease, policy, source, stored } = tenure;
  const cursor = { ...saved, term: saved.term + 1 };
  await lease.commit([stored.dumpCursor.set(cursor), stored.waiting.clear()]);
  const ending = cancellation(stop);
  const drain = drainAfter(clock, ending.signal, DRAIN_MS, lease.lost);
  const outbox = new Outbox({ ...tenure, policy: policy.name, staging, signal: drain.signal }, cursor);
  const history = new History(source, cursor.eventId);
  const context: Context = {
    ...tenure,
    outbox,
    history,
    partitionCache: new PartitionCache(),
    sweeps: { round: BigInt(cursor.term) << 32n },
  };
  try {
    const listings = (await stored.listings.get()) ?? { made: 0, skipped: 0 };
    const stream = new Stream(
      context,
      new Writers(stored, await stored.writers.all()),
      await WriteSets.load(stored),
      listings,
    );
    const snapshots = new Snapshots(context);
    const cycles = new Cycles(context, snapshots, cursor.sequence === 0 ? await announceBootstrap(context) : []);
    const every = (work: (signal: AbortSignal) => Promise<void>) => async (signal: AbortSignal) => {
      while (await pause(clock, CHECK_EVERY_MS, signal)) await work(signal);
    };
    await runTogether(
      ending.signal,
      [
        (signal) => stream.run(signal, drain.signal),
        (signal) => snapshots.run(signal),
        (signal) => cycles.run(signal),
        every(() => checkGeneration(tenure, cursor)),
        every((signal) => stream.closeVanishedWriters(signal)),
        every(() => outbox.throwIfFailed()),
      ],
      () => ending.abort(),
    );
  } finally {
    ending.abort();
    await outbox.flush(drain.signal).catch(() => undefined);
    drain.abort();
  }
}

/** Waits for `skep resync`, and gives its reason. */
async function awaitOperator({ clock, stored }: Tenure, signal: AbortSignal): Promise<string | undefined> {
  do {
    for (const request of (await stored.requests.all()).values())
      if (request.kind === "bootstrap") return request.reason;
  } while (await pause(clock, OPERATOR_POLL_MS, signal));
  return undefined;
}

async function runPolicy(tenure: Tenure, signal: AbortSignal): Promise<void> {
  const { config, lease, log, policy, storage, stored } = tenure;
  const staging = new Staging(storage, config.staging, policy.name);
  let bootstrapReason: string | undefined;
  while (!signal.aborted) {
    const stop = await stored.stop.get();
    if (stop) {
      const text = `${stop.problem} (${stop.code}) ${stop.remedy}`;
      log.error({ code: stop.code }, text);
      await staging.markStopped(text);
      bootstrapReason = await awaitOperator(tenure, signal);
      if (bootstrapReason === undefined) return;
    }
    try {
      let cursor = bootstrapReason === undefined ? await stored.dumpCursor.get() : undefined;
      if (cursor) await checkGeneration(tenure, cursor);
      else await staging.clearStopped();
      cursor ??= await beginGeneration(tenure, bootstrapReason ?? "The policy has no state yet.", signal);
      bootstrapReason = undefined;
      await runGeneration(tenure, staging, cursor, signal);
    } catch (error) {
      if (error instanceof BootstrapNeeded) bootstrapReason = error.message;
      else if (!(error instanceof PolicyStopped)) throw error;
      else await lease.commit([stored.stop.set({ code: error.code, problem: error.problem, remedy: error.remedy })]);
    }
  }
}

/** Reads the source for each policy: the files of its events, snapshots of its dirty tables, and sweeps. */
export async function runDumpWriter(needs: Needs, stop: AbortSignal, policies = needs.config.policies): Promise<void> {
  await Promise.all(
    policies.map((policy) => {
      const own = { ...needs, log: needs.log.child({ policy: policy.name }) };
      return runWithLease(own, leases.dumpWriter(policy.name), stop, async (lease) => {
        const running = cancellation(stop, lease.lost);
        const tenure = { ...own, policy, lease, stored: policyState(needs.state, policy.name) };
        await runPolicy(tenure, running.signal).finally(() => running.abort());
      });
    }),
  );
}
