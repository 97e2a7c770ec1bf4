import type { Needs as ComparisonNeeds } from "../../libs/comparison/sides.ts";
import type { Policy } from "../../libs/config/config.ts";
import { nextTime } from "../../libs/config/schedule.ts";
import type { Dependencies } from "../../libs/leases/dependencies.ts";
import { type Lease, runWithLease } from "../../libs/leases/lease.ts";
import { leases, policyState } from "../../libs/state/layout.ts";
import { cancellation, pause, untilAborted } from "../../libs/support/async/signals.ts";
import { messageOf } from "../../libs/support/errors/errors.ts";
import { verifyAndRecord } from "../../libs/verify/evidence.ts";
import { awaitRepair, type RepairReport, requestRepair } from "../../libs/verify/repair.ts";
import { refusingEmptiness, summaryOf } from "../../libs/verify/summary.ts";
import type { Drift } from "../../libs/verify/verify.ts";

const POLL_MS = 1_000;
/** A longer repair goes on, and the next verification judges it. */
const REPAIR_WAIT_MS = 3_600_000;
/** So that one outage does not cost a weekly verification. */
const RETRY_MS = 300_000;

type Needs = ComparisonNeeds & Pick<Dependencies, "log">;
type Settings = NonNullable<Policy["verification"]>;

/** False if it could not finish. */
async function verifyOnce(
  needs: Needs,
  policy: Policy,
  settings: Settings,
  lease: Lease,
  signal: AbortSignal,
): Promise<boolean> {
  const { clock, log, state } = needs;
  const { checksums } = settings;
  const stored = policyState(state, policy.name);
  const startedAt = clock.now();
  const drifts: Drift[] = [];
  try {
    const report = refusingEmptiness(
      await verifyAndRecord(needs, policy, { signal, checksums, onDrift: (drift) => drifts.push(drift) }),
    );
    // A rebootstrap or a failover may have been changing the replica meanwhile.
    if (![undefined, "pause"].includes((await stored.hold.get())?.kind)) return false;
    const store = (repair: RepairReport | "requested" | null): Promise<void> =>
      lease.commit([stored.verification.set(summaryOf(report, repair, { startedAt, endedAt: clock.now() }))]);
    for (const { name, verdict, differences } of report.findings.items)
      log.warn({ name, verdict }, differences[0]?.reason ?? "");
    log.info({ tables: report.compared.tables, ...report.counts }, "Verified.");
    if (!settings.repair || drifts.length === 0) await store(null);
    else {
      await lease.confirm();
      await requestRepair(needs, policy, drifts);
      await store("requested");
      await store(await awaitRepair(needs, policy, drifts, { signal, checksums, timeoutMs: REPAIR_WAIT_MS }));
    }
    return true;
  } catch (error) {
    if (signal.aborted) return false;
    log.warn({}, `The verification did not finish: ${messageOf(error)}`);
    // Drift that was known stays known.
    const before = (await stored.verification.get()) ?? {
      tables: 0,
      lagging: 0,
      drifted: 0,
      drift: [],
      isRepairRequested: false,
    };
    await lease.commit([
      stored.verification.set({ ...before, startedAt, endedAt: clock.now(), checksums, error: messageOf(error) }),
    ]);
    return false;
  }
}

async function verifyOnSchedule(
  needs: Needs,
  policy: Policy,
  settings: Settings,
  lease: Lease,
  stop: AbortSignal,
): Promise<void> {
  const { clock, state } = needs;
  const { schedule } = settings;
  const stored = policyState(state, policy.name);
  const running = cancellation(stop, lease.lost);
  try {
    const last = await stored.verification.get();
    // An interval with nothing to count from begins at once, or restarts could put it off for good.
    let dueAt = last || "cron" in schedule ? nextTime(schedule, last?.startedAt ?? clock.now()) : 0;
    while (await pause(clock, POLL_MS, running.signal)) {
      if (clock.now() < dueAt || (await stored.hold.get())) continue;
      // Until the first bootstrap has ended there is nothing to hold the replica to.
      if (!(await stored.counted.get()) || !(await stored.loadCursor.get())) continue;
      const startedAt = clock.now();
      const hasFinished = await verifyOnce(needs, policy, settings, lease, running.signal);
      // Times that passed while it ran are skipped.
      dueAt = nextTime(schedule, startedAt);
      if (dueAt <= clock.now()) dueAt = nextTime(schedule, clock.now());
      if (!hasFinished) dueAt = Math.min(dueAt, clock.now() + RETRY_MS);
    }
  } finally {
    running.abort();
  }
}

/** Verifies each policy that has a `verification`, on its schedule, until `stop`. */
export async function runVerifier(
  needs: Needs,
  stop: AbortSignal,
  policies: Policy[] = needs.config.policies,
): Promise<void> {
  const running = policies.map((policy) => {
    const { name, verification } = policy;
    const own = { ...needs, log: needs.log.child({ policy: name }) };
    if (verification === null) return undefined;
    return runWithLease(own, leases.verifier(name), stop, (lease) =>
      verifyOnSchedule(own, policy, verification, lease, stop),
    );
  });
  await Promise.all(running);
  // With nothing to verify it must not end either, since that would end the services beside it.
  await untilAborted(stop);
}
