import { MetastoreError } from "../../libs/catalog/metastore.ts";
import { NeedsResync, UncertainWrite } from "../../libs/model/failures.ts";
import { keyOf, type Name } from "../../libs/model/names.ts";
import { failureOf } from "../../libs/replica/failure.ts";
import { CorruptCopy } from "../../libs/storage/verify.ts";
import { retry } from "../../libs/support/async/retry.ts";
import { reasonFor } from "../../libs/support/errors/codes.ts";
import { messageOf } from "../../libs/support/errors/errors.ts";
import { StorageError } from "../../libs/support/errors/storage-error.ts";
import type { Context, Work } from "./context.ts";

const RETRIES = 2;

export interface Attempt {
  names: Name[];
  /** Whether the writes that a transactional table holds can be trusted if this is left half done. */
  keepsWrites: boolean;
  /** It allocates or ends write ids, and leaves the tables themselves as they are. */
  isReplay?: boolean;
}

/** Whoever has the lease now may have repaired those names before this process's last call arrived. */
async function reportLateWrite(
  { clock, state, stored }: Pick<Context, "clock" | "state" | "stored">,
  names: Name[],
): Promise<void> {
  const reason = "A load-applier was still writing it when it lost its lease.";
  const writes = names.map((name) => stored.requests.set(clock.uniqueName(), { kind: "resync", name, reason }));
  await state.commit(writes).catch(() => false);
}

/** Makes the names dirty for a failure. Throws instead if the lease is lost. */
export function markFailed(
  context: Pick<Context, "clock" | "config" | "lease" | "ledger" | "log">,
  { names, keepsWrites }: Attempt,
  error: unknown,
  hasFailed = false,
): void {
  const { clock, config, lease, ledger, log } = context;
  lease.lost.throwIfAborted();
  if (error instanceof TypeError || error instanceof RangeError) log.error({ err: error }, messageOf(error));
  const isRoutine = error instanceof NeedsResync;
  const reason = isRoutine && !hasFailed ? error.problem : reasonFor(failureOf("load", error));
  for (const name of names) {
    if (error instanceof UncertainWrite) ledger.unsettleUntil(name, clock.now() + config.target.timeoutMs);
    ledger.markDirty(name, reason, { keepsWrites: keepsWrites && (!isRoutine || error.keepsWrites), hasFailed });
  }
}

/** Runs writes to the target with their names on record, so that a successor knows what to distrust. */
export async function inFlight(context: Work, attempt: Attempt, write: () => Promise<void>): Promise<void> {
  const { lease, ledger } = context;
  for (const name of attempt.names) ledger.inFlight.set(keyOf(name), attempt.keepsWrites);
  await ledger.journal.flush();
  try {
    await context.history.during(attempt.names, context.moment, context.isCatchingUp, write);
  } finally {
    await lease.confirm().catch(() => reportLateWrite(context, attempt.names));
    for (const name of attempt.names) {
      ledger.noteUnconfirmed(name, attempt.keepsWrites ? null : 0n);
      ledger.inFlight.delete(keyOf(name));
      if (!attempt.isReplay) context.recentTables.forget(name);
    }
  }
}

/** A server's refusal can be a passing one, such as a deadlock in its database. */
export function withRetries(
  { clock, signal }: Pick<Work, "clock" | "signal">,
  write: () => Promise<void>,
): Promise<void> {
  const mayPass = (error: unknown): boolean =>
    error instanceof MetastoreError || error instanceof StorageError || error instanceof CorruptCopy;
  return retry(clock, signal, (error, failures) => mayPass(error) && failures <= RETRIES, write);
}

/** Applies a change, and raises its names' watermarks; or else leaves them dirty. */
export function applyOrMarkDirty(
  work: Work,
  attempt: Attempt,
  eventId: bigint,
  write: () => Promise<void>,
): Promise<void> {
  return inFlight(work, attempt, async () => {
    try {
      await withRetries(work, write);
      for (const name of attempt.names) work.ledger.raiseMark(name, eventId);
    } catch (error) {
      markFailed(work, attempt, error);
    }
  });
}
