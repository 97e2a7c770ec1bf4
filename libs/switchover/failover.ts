import { cancellation, pause } from "../async/signals.ts";
import { type VerifyReport, verifyPolicy } from "../comparison/verify.ts";
import { messageOf, SkepError } from "../errors/errors.ts";
import { fingerprintAt } from "../events/log-position.ts";
import { explainHold } from "../operations/holds.ts";
import { findOwnedDatabases, type OwnedDatabase, tablesIn } from "../operations/replicas.ts";
import { least } from "../rules/ids.ts";
import { type Name, nameOf } from "../rules/names.ts";
import { promotionOf } from "../rules/promotion.ts";
import { isOwnedTable, LAST_ID, numberIn } from "../rules/replica-objects.ts";
import { sourceDatabaseFor } from "../rules/scope.ts";
import { underHold } from "../service/hold.ts";
import type { Lease } from "../service/lease.ts";
import { type Failover, type PolicyState, policyState } from "../state/layout.ts";
import { type LateWrites, readLateWrites } from "./late-writes.ts";
import { type Direction, databasesIn, findPromotion, ownerOf } from "./needs.ts";
import { promote } from "./promote.ts";
import { type Recovery, readRecovery } from "./recovery-points.ts";
import { awaitWriters, findWriters } from "./writers.ts";

/** A source that is still written can make a table dirty between the wait and the cut-off. */
const MAX_CUTS = 3;

export interface FailoverOptions {
  isSourceLost: boolean;
  /** How far to go: a drill that changes nothing, as far as the cut-off, or all the way. */
  until: "drill" | "cut-off" | "promoted";
  abortsWriters: boolean;
  /** Goes on although tables are behind or differ. */
  isForced: boolean;
  checksums: boolean;
  /** For the writers and the catching up; with the source lost, for a load that makes no progress. */
  timeoutMs: number;
}

/** The work that is the services' own. */
export interface Services {
  /** As `skep sync` does, or `skep wait` if they are running. It throws if the target does not catch up. */
  catchUp(signal: AbortSignal): Promise<void>;
  /** These two are called under the hold, with the applier's lease. */
  drain(lease: Lease): Promise<void>;
  closeReplays(lease: Lease): Promise<void>;
}

/** As `skep failover --json` prints it. */
export interface FailoverReport {
  policy: string;
  state: FailoverOptions["until"];
  isSourceLost: boolean;
  cutOffEventId: bigint;
  /** Files that changed without an event before this time have arrived. */
  sweptAt: string | null;
  /** By their names on the target. */
  databases: string[];
  transactions: {
    /** In a drill: those that it would wait for. Otherwise those whose replay was open at the cut-off. */
    unfinished: bigint[];
    aborted: bigint[];
    leftOpen: bigint[];
  };
  verification: VerifyReport | null;
  writtenAfterCutOff: LateWrites | null;
  recovery: Recovery | null;
}

async function lastSweepOf(stored: PolicyState): Promise<number> {
  const swept = [...(await stored.cycles.all()).values()].filter(
    ({ dumpedAt, endedAt }) => dumpedAt !== null && endedAt !== null,
  );
  return swept.reduce((latest, { startedAt }) => Math.max(latest, startedAt), 0);
}

/** Where the load stands, as a failover that has yet to promote anything. */
async function cutOffHere(direction: Direction, owned: OwnedDatabase[], isSourceLost: boolean): Promise<Failover> {
  const { policy, source, state, target } = direction;
  const stored = policyState(state, policy.name);
  const [dump, load] = [await stored.dumpCursor.get(), await stored.loadCursor.get()];
  let eventId = load?.sequence ? load.eventId : undefined;
  // Without the state, each database still says up to which event all its tables are shown.
  for (const { name } of eventId === undefined ? owned : []) {
    const own = numberIn((await target.database(name)) ?? {}, LAST_ID) ?? 0n;
    eventId = least(eventId ?? own, own);
  }
  const cutOff = {
    eventId: eventId ?? 0n,
    fingerprint: isSourceLost ? null : ((await fingerprintAt(source, eventId ?? 0n)) ?? null),
  };
  const unfinished = [...(await stored.replays.all())].map(([id, { writes }]) => ({
    transaction: BigInt(id),
    tables: [...new Set(writes.map(({ table }) => table))],
  }));
  const promotion = {
    promotedAt: 0,
    eventId: 0n,
    source: owned[0]?.identity ?? dump?.source ?? "",
    cutOff,
    sweptAt: await lastSweepOf(stored),
  };
  return { isSourceLost, isPromoted: false, promotion, unfinished, aborted: [], leftOpen: [] };
}

/** Brings the target level with the source, and stops the stream there. */
async function makeCut(
  direction: Direction,
  options: FailoverOptions,
  services: Services,
  owned: () => Promise<OwnedDatabase[]>,
): Promise<Failover> {
  const { clock, log, policy, source, state } = direction;
  const stored = policyState(state, policy.name);
  const limit = cancellation();
  void pause(clock, options.timeoutMs, limit.signal).then(() => limit.abort());
  try {
    const { writers, others } = await findWriters(direction);
    if (options.abortsWriters) for (const id of writers) await source.abortTransaction(id);
    else await awaitWriters(direction, writers, limit.signal);
    for (let cuts = 1; ; cuts++) {
      // An earlier try may have been killed between its hold and its cut-off.
      await state.commit([stored.hold.delete()]);
      let sweptAt: number | undefined = clock.now();
      await services.catchUp(limit.signal).catch((error: unknown) => {
        if (!options.isForced)
          throw new SkepError(messageOf(error), "Nothing was switched. With --force it goes on without them.");
        sweptAt = undefined;
        log.warn({}, messageOf(error));
      });
      const cut = await underHold(direction, policy.name, "failover", async (lease) => {
        await services.drain(lease);
        const [dump, load] = [await stored.dumpCursor.get(), await stored.loadCursor.get()];
        const isLevel =
          dump &&
          load?.generation === dump.generation &&
          load.sequence >= dump.sequence &&
          (await stored.dirty.count()) === 0;
        if (!isLevel && !options.isForced) return void (await lease.commit([stored.hold.delete()]));
        const here = await cutOffHere(direction, await owned(), false);
        const promotion = { ...here.promotion, sweptAt: sweptAt ?? here.promotion.sweptAt };
        const failover = { ...here, promotion, aborted: options.abortsWriters ? writers : [], leftOpen: others };
        await lease.commit([stored.failover.set(failover)]);
        return failover;
      });
      if (cut) return cut;
      if (cuts >= MAX_CUTS) {
        throw new SkepError(
          "The source is written so that the target is never level, so nothing was switched.",
          "Stop its writers, or add --force.",
        );
      }
    }
  } finally {
    limit.abort();
  }
}

/** The replicas, whether or not they are promoted yet. */
async function replicasOn(
  direction: Direction,
  owned: OwnedDatabase[],
): Promise<{ databases: string[]; tables(): Promise<Name[]> }> {
  const { policy, target } = direction;
  const databases = owned.map(({ name }) => name);
  for await (const database of databasesIn(target))
    if (promotionOf(database, ownerOf(direction))) databases.push(database.name);
  return {
    databases: [...new Set(databases)].sort(),
    async tables() {
      const names: Name[] = [];
      for (const onTarget of new Set(databases)) {
        const database = sourceDatabaseFor(policy, onTarget) ?? onTarget;
        for await (const table of tablesIn(target, onTarget))
          if (isOwnedTable(table, policy.name)) names.push({ ...nameOf(table), database });
      }
      return names;
    },
  };
}

async function reportOn(
  direction: Direction,
  failover: Failover,
  state: FailoverReport["state"],
  owned: OwnedDatabase[],
  verification: VerifyReport | null,
): Promise<FailoverReport> {
  const { isSourceLost, promotion, unfinished, aborted, leftOpen } = failover;
  const replicas = await replicasOn(direction, owned);
  const isLate = !isSourceLost && state !== "drill";
  return {
    policy: direction.policy.name,
    state,
    isSourceLost,
    cutOffEventId: promotion.cutOff.eventId,
    sweptAt: promotion.sweptAt > 0 ? new Date(promotion.sweptAt).toISOString() : null,
    databases: replicas.databases,
    transactions: { unfinished: unfinished.map(({ transaction }) => transaction), aborted, leftOpen },
    verification,
    writtenAfterCutOff: isLate ? await readLateWrites(direction.source, direction.policy, failover) : null,
    recovery: isSourceLost ? await readRecovery(direction, promotion.cutOff.eventId, await replicas.tables()) : null,
  };
}

function verify(direction: Direction, { checksums }: FailoverOptions): Promise<VerifyReport> {
  return verifyPolicy(direction, direction.policy, { checksums, signal: new AbortController().signal });
}

async function drill(direction: Direction, options: FailoverOptions, owned: OwnedDatabase[]): Promise<FailoverReport> {
  const here = await cutOffHere(direction, owned, options.isSourceLost);
  if (options.isSourceLost) return reportOn(direction, here, "drill", owned, null);
  const { writers, others } = await findWriters(direction);
  const unfinished = writers.map((transaction) => ({ transaction, tables: [] }));
  return reportOn(
    direction,
    { ...here, unfinished, leftOpen: others },
    "drill",
    owned,
    await verify(direction, options),
  );
}

/** Promotes a policy's target. Each step is on record, so it can be killed and run again, and keeps its cut-off. */
export async function failOver(
  direction: Direction,
  options: FailoverOptions,
  services: Services,
): Promise<FailoverReport> {
  const { config, policy, state, target } = direction;
  const stored = policyState(state, policy.name);
  const findOwned = (): Promise<OwnedDatabase[]> => findOwnedDatabases(target, config.namespace, policy);
  const hold = await stored.hold.get();
  if (hold && hold.kind !== "failover" && !(hold.kind === "pause" && options.isSourceLost))
    throw explainHold(policy.name, hold);
  let failover = await stored.failover.get();
  if (failover?.isPromoted) return reportOn(direction, failover, "promoted", [], null);

  let owned = await findOwned();
  // Only a lost state leaves a promotion that is not on record.
  const promotion = failover ? undefined : await findPromotion(direction, target);
  if (promotion)
    failover = { isSourceLost: true, isPromoted: false, promotion, unfinished: [], aborted: [], leftOpen: [] };
  if (!failover && owned.length === 0) {
    throw new SkepError(`The target has no replica of the policy ${policy.name}.`, "Run `skep sync` first.");
  }
  if (options.until === "drill") return drill(direction, options, owned);

  let verification: VerifyReport | null = null;
  if (!options.isSourceLost && !failover?.isSourceLost) {
    failover ??= await makeCut(direction, options, services, findOwned);
    owned = await findOwned();
    if (failover.promotion.promotedAt === 0) verification = await verify(direction, options);
    const differs = verification?.outcome === "differs" && !options.isForced;
    if (differs || options.until === "cut-off") return reportOn(direction, failover, "cut-off", owned, verification);
  }

  const promoted = await underHold(direction, policy.name, "failover", async (lease) => {
    let cut = await stored.failover.get();
    if (!cut && failover && !promotion) throw new SkepError("The failover was cancelled meanwhile.", "Run it again.");
    if (!cut && !failover) await services.drain(lease);
    owned = await findOwned();
    cut ??= failover ?? (await cutOffHere(direction, owned, true));
    return promote(direction, lease, { ...cut, isSourceLost: cut.isSourceLost || options.isSourceLost }, owned, () =>
      services.closeReplays(lease),
    );
  });
  return reportOn(direction, promoted, "promoted", [], verification);
}

/** Lets the stream go on from a cut-off, unless the promotion has begun. False if there was none. */
export async function cancelFailover(direction: Direction): Promise<boolean> {
  const { policy, state, target } = direction;
  const stored = policyState(state, policy.name);
  if ((await stored.hold.get())?.kind !== "failover") return false;
  return underHold(direction, policy.name, "failover", async (lease) => {
    if ((await stored.failover.get())?.promotion.promotedAt || (await findPromotion(direction, target))) {
      throw new SkepError(
        `The target of the policy ${policy.name} is promoted, wholly or in part.`,
        "Finish with `skep failover`; `skep failback` is the way back.",
      );
    }
    await lease.commit([stored.failover.delete(), stored.hold.delete()]);
    return true;
  });
}
