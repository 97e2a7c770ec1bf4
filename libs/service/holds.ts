import { pause } from "../async/signals.ts";
import type { Clock } from "../clock/clock.ts";
import { SkepError } from "../errors/errors.ts";
import { type Failover, type Hold, leases } from "../state/layout.ts";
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

export function explainHold(policy: string, { kind }: Hold): SkepError {
  const [problem, remedy] = {
    pause: ["is paused", `Run \`skep resume ${policy}\`.`],
    rebootstrap: [
      "is in the middle of a rebootstrap",
      `If that was interrupted, run \`skep rebootstrap ${policy} --yes\` again.`,
    ],
    failover: ["is failed over, or about to be", "`skep status` says which, and what comes next."],
    failback: [
      "is in the middle of a failback",
      `If that was interrupted, run \`skep failback ${policy} --yes\` again.`,
    ],
  }[kind];
  return new SkepError(`The policy ${policy} ${problem}.`, remedy ?? "");
}

/** As `skep status --json` prints it. */
export interface FailoverStatus {
  /** Unrecorded: a failover was interrupted before its cut-off, or the state was lost after one. */
  state: "unrecorded" | "cut-off" | "promoting" | "promoted";
  isSourceLost: boolean;
  cutOffEventId: bigint | null;
  promotedAt: string | null;
}

export function failoverStatusOf(failover: Failover | undefined): FailoverStatus {
  if (failover === undefined)
    return { state: "unrecorded", isSourceLost: false, cutOffEventId: null, promotedAt: null };
  const { isPromoted, isSourceLost, promotion } = failover;
  return {
    state: isPromoted ? "promoted" : promotion.promotedAt > 0 ? "promoting" : "cut-off",
    isSourceLost,
    cutOffEventId: promotion.cutOff.eventId,
    promotedAt: isPromoted ? new Date(promotion.promotedAt).toISOString() : null,
  };
}

/** Where it stands, and the command that comes next. That one only reads. */
export function explainFailover(
  policy: string,
  { state, cutOffEventId, promotedAt }: FailoverStatus,
): { detail: string; command: string } {
  const [forth, back] = [`skep failover ${policy}`, `skep failback ${policy}`];
  const details = {
    unrecorded: `If a failover was interrupted, run \`${forth}\` again. If the state was lost after one, run \`${back}\`.`,
    "cut-off": `The stream is stopped at the event ${cutOffEventId}. Run \`${forth}\` to promote the target, or add --cancel.`,
    promoting: `The promotion has not finished. If it was interrupted, run \`${forth}\` again.`,
    promoted: `The target was promoted at ${promotedAt}, as of the event ${cutOffEventId}. Nothing is replicated until \`${back}\`.`,
  };
  return { detail: details[state], command: state === "promoted" ? back : `skep status ${policy}` };
}

/** Whether a service has the lease, or stands by for it during a hold. */
export async function isRunning(state: State, lease: string): Promise<boolean> {
  return ((await state.holderOf(lease)) ?? (await state.holderOf(leases.held(lease)))) !== undefined;
}
