import { reshapedSource, reshapeEvent } from "../../libs/catalog/replicas/reshaped-source.ts";
import { PartitionCache } from "../../libs/formats/partition-cache.ts";
import { KnownPartitions } from "../../libs/formats/source.ts";
import { runUnlessHeld } from "../../libs/leases/run-unless-held.ts";
import { failureOf } from "../../libs/replica/failure.ts";
import { Staging } from "../../libs/staging/staging.ts";
import { type DumpCursor, leases, policyState } from "../../libs/state/layout.ts";
import { Writers } from "../../libs/state/writers.ts";
import { cancellation, drainAfter, pause, runTogether } from "../../libs/support/async/signals.ts";
import { CommitWatches } from "./commit-watches.ts";
import type { Context, Needs } from "./context.ts";
import { CycleLog } from "./cycles/cycle-log.ts";
import { Cycles, type CyclesParts } from "./cycles/cycles.ts";
import { Timetable } from "./cycles/timetable.ts";
import { announceBootstrap, beginGeneration, checkGeneration, type LeaseHolder } from "./generation.ts";
import { History } from "./history.ts";
import { BootstrapNeeded, PolicyStopped } from "./interruptions.ts";
import { Outbox } from "./outbox/outbox.ts";
import { Resyncs } from "./resyncs/resyncs.ts";
import { SharedLog } from "./shared-log.ts";
import { askedBootstrap, awaitOperator, findStop, stopPolicy } from "./stops.ts";
import { Stream } from "./stream/stream.ts";
import { WriteSets } from "./stream/write-sets.ts";

const DRAIN_MS = 10_000;
const CHECK_EVERY_MS = 2_000;

type Parts = Pick<CyclesParts, "log" | "timetable"> & { staging: Staging; sharedLog: SharedLog };

/** On a schedule it lasts for one cycle. The next goes on from the state, as after a restart. */
async function runGeneration(
  leaseHolder: LeaseHolder,
  parts: Parts,
  saved: DumpCursor,
  stop: AbortSignal,
): Promise<void> {
  const { log, sharedLog, staging, timetable } = parts;
  const { clock, lease, policy, stored } = leaseHolder;
  const cursor = { ...saved, term: saved.term + 1 };
  await lease.commit([stored.dumpCursor.set(cursor), stored.waiting.clear()]);
  const ending = cancellation(stop);
  const drain = drainAfter(clock, ending.signal, DRAIN_MS, lease.lost);
  const outbox = new Outbox({ ...leaseHolder, policy: policy.name, staging, signal: drain.signal }, cursor);
  const history = new History(sharedLog.readerIn(`${cursor.source} ${cursor.epoch}`), cursor.eventId, {
    reshape: (event) => reshapeEvent(leaseHolder, event),
  });
  const context: Context = {
    ...leaseHolder,
    outbox,
    history,
    commitWatches: new CommitWatches(leaseHolder),
    knownPartitions: new KnownPartitions(),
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
    const resyncs = new Resyncs(context);
    const isNew = cursor.sequence === 0;
    if (isNew) await log.beginBootstrap(cursor, timetable?.take() ?? []);
    const cycles = new Cycles(
      context,
      { log, timetable, resyncs, stream },
      isNew ? await announceBootstrap(context) : [],
    );
    const every = (work: (signal: AbortSignal) => Promise<void>) => async (signal: AbortSignal) => {
      while (await pause(clock, CHECK_EVERY_MS, signal)) await work(signal);
    };
    await runTogether(
      ending.signal,
      [
        (signal) => stream.run(signal, drain.signal),
        (signal) => resyncs.run(signal),
        (signal) => cycles.run(signal),
        every(() => checkGeneration(leaseHolder, cursor)),
        every((signal) => stream.closeVanishedWriters(signal)),
        every(() => outbox.throwIfFailed()),
      ],
      () => ending.abort(),
    );
    // `skep sync` stops the services as soon as it has its answer, and the cycle's comes with that.
    if (!lease.lost.aborted) await cycles.follow(await stored.requests.all());
  } finally {
    ending.abort();
    await outbox.flush(drain.signal).catch(() => undefined);
    drain.abort();
  }
}

async function runPolicy(leaseHolder: LeaseHolder, sharedLog: SharedLog, signal: AbortSignal): Promise<void> {
  const { config, log, policy, storage, stored } = leaseHolder;
  const staging = new Staging(storage, config.staging, policy.name);
  const parts = {
    staging,
    sharedLog,
    log: await CycleLog.load(leaseHolder),
    timetable: await Timetable.load(leaseHolder),
  };
  let bootstrapReason: string | undefined;
  while (!signal.aborted) {
    const stop = await findStop(leaseHolder, staging);
    if (stop) {
      log.error({ code: stop.code }, `${stop.problem} (${stop.code}) ${stop.remedy}`);
      bootstrapReason = await awaitOperator(leaseHolder, staging, signal);
      if (bootstrapReason === undefined) return;
      await staging.clearStopped();
    }
    const isBetweenCycles = bootstrapReason === undefined && parts.log.open === undefined;
    if (isBetweenCycles && (await parts.timetable?.awaitWork(signal)) === false) return;
    try {
      let cursor = bootstrapReason === undefined ? await stored.dumpCursor.get() : undefined;
      if (cursor) await checkGeneration(leaseHolder, cursor);
      else bootstrapReason ??= await askedBootstrap(leaseHolder);
      cursor ??= await beginGeneration(leaseHolder, bootstrapReason ?? "The policy has no state yet.", signal);
      bootstrapReason = undefined;
      await runGeneration(leaseHolder, parts, cursor, signal);
    } catch (error) {
      if (error instanceof BootstrapNeeded) bootstrapReason = error.message;
      else if (error instanceof PolicyStopped) {
        await parts.log.fail(failureOf("dump", error));
        await stopPolicy(leaseHolder, staging, { code: error.code, problem: error.problem, remedy: error.remedy });
      } else throw error;
    }
  }
}

/** Reads the source for each policy: the files of its events, resyncs of its dirty tables, and sweeps. */
export async function runDumpWriter(needs: Needs, stop: AbortSignal, policies = needs.config.policies): Promise<void> {
  const sharedLog = new SharedLog(needs.source);
  await Promise.all(
    policies.map((policy) => {
      const own = {
        ...needs,
        source: reshapedSource({ ...needs, policy }, needs.source),
        log: needs.log.child({ policy: policy.name }),
      };
      const stored = policyState(needs.state, policy.name);
      return runUnlessHeld(own, policy, leases.dumpWriter(policy.name), stop, async (lease, turn) => {
        const running = cancellation(turn, lease.lost);
        const leaseHolder = { ...own, policy, lease, stored };
        await runPolicy(leaseHolder, sharedLog, running.signal).finally(() => running.abort());
      });
    }),
  );
}
