import pLimit, { type LimitFunction } from "p-limit";
import { type Change, manifestsIn } from "../../../libs/bus/messages/change.ts";
import { UncertainWrite } from "../../../libs/model/failures.ts";
import { isTableName, keyOf, type Name } from "../../../libs/model/names.ts";
import type { TableName } from "../../../libs/model/objects.ts";
import { inScope } from "../../../libs/model/scope.ts";
import type { DirtyListener } from "../../../libs/replica/ledger.ts";
import { BOOTSTRAP_REASON } from "../../../libs/state/layout.ts";
import { inTurn, mapConcurrently } from "../../../libs/support/async/concurrency.ts";
import { type Cancellation, cancellation } from "../../../libs/support/async/signals.ts";
import { type Amount, amountOf, type Size, sizeOf, sum } from "../../../libs/transfer/sizes.ts";
import { Uncompared } from "../../../libs/transfer/transfer-meters.ts";
import { type Deferrable, keepsWrites } from "../apply-change.ts";
import { inFlight, markFailed, withRetries } from "../attempt.ts";
import { dropTable, leaveBehind } from "../catalog/tables.ts";
import type { Context, Work } from "../context.ts";
import { momentOf } from "../history/bases.ts";
import type { Batches, Reference } from "../stream/batches.ts";
import type { Waits } from "../stream/waits.ts";
import { catchUp, type Deferred } from "./catch-up.ts";
import { installResync, type Part, type Resync } from "./install.ts";

/** Beyond this, a fresh resync is cheaper than the replay. */
const MAX_DEFERRED = 100_000;
/** For each size of table. A part that is being copied is in memory. */
const TABLES_AT_ONCE = { small: 32, medium: 16, large: 16 };
const PARTS_AT_ONCE = { small: 12, medium: 8, large: 6 };
const NOTHING: Amount = { files: 0, bytes: 0 };

/** What has come for one dirty table since its ticket was issued. */
interface Repair {
  parts: Reference[];
  /** The files that those list. */
  amount: Amount;
  deferred: Deferred[];
  /** Set once the resync is complete. */
  running?: Cancellation;
}

function slotsFor(size: Size): Record<"tables" | "parts", LimitFunction> {
  return { tables: pLimit(TABLES_AT_ONCE[size]), parts: pLimit(PARTS_AT_ONCE[size]) };
}

export interface RepairsParts {
  context: Context;
  batches: Batches;
  waits: Waits;
  /** Ends the repairs. */
  halt: AbortSignal;
  /** Hears of a failure that is no table's. */
  fail(error: unknown): void;
}

/** Brings each dirty table up to date, apart from the stream: its resync first, then the events that waited. */
export class Repairs implements DirtyListener {
  private readonly repairs = new Map<string, Repair>();
  /** The last work on each table. It may be that of an earlier ticket, on its way out. */
  private readonly workers = new Map<string, Promise<void>>();
  private readonly slots = { small: slotsFor("small"), medium: slotsFor("medium"), large: slotsFor("large") };

  constructor(private readonly parts: RepairsParts) {}

  marked(name: Name): void {
    if (!isTableName(name)) return;
    this.discard(name);
    // The events that would have closed the table's own replays are gone.
    this.enqueue(name, () => this.parts.context.replays.leaveTable(name).catch(() => undefined));
  }

  cleaned(name: Name): void {
    this.discard(name);
    if (this.repairs.size === 0) this.parts.batches.clear();
  }

  /** Resolves once nothing is writing to the table for an earlier ticket. */
  async quiet(name: Name): Promise<void> {
    await this.workers.get(keyOf(name));
  }

  async finish(): Promise<void> {
    while (this.workers.size > 0) await Promise.all(this.workers.values());
  }

  /** When the oldest batch that is still needed was made. */
  oldestNeeded(): number {
    const firsts = [...this.repairs.values()].flatMap(({ parts, deferred }) => [parts[0], deferred[0]]);
    return firsts.reduce((oldest, first) => Math.min(oldest, first?.createdAt ?? oldest), Number.POSITIVE_INFINITY);
  }

  defer(name: TableName, change: Deferrable, reference: Reference): void {
    const { ledger } = this.parts.context;
    if (!keepsWrites(change)) {
      ledger.setIntactThrough(name, 0n);
      ledger.setMissing(name, undefined);
    }
    const routineRound = change.kind === "Sweep" && change.isRoutine ? change.round : undefined;
    if (
      this.repairOf(name).deferred.push({ ...reference, keepsWrites: keepsWrites(change), routineRound }) > MAX_DEFERRED
    ) {
      ledger.markDirty(name, `More than ${MAX_DEFERRED} events came while it was dirty.`, { keepsWrites: true });
    }
  }

  /** Takes a resync, or a part of one, that answers the table's present ticket. */
  receive(name: TableName, change: Change<"TableSnapshot" | "EmptySnapshot">, reference: Reference): void {
    const repair = this.repairOf(name);
    if (repair.running) return;
    const { part, isLast } = change.kind === "TableSnapshot" ? change : { part: 0, isLast: true };
    // The dump-writer starts again if the source moves on under it.
    if (part === 0) Object.assign(repair, { parts: [], amount: NOTHING });
    if (change.kind === "TableSnapshot") repair.amount = sum(repair.amount, amountOf(manifestsIn(change)));
    if (repair.parts.push(reference) !== part + 1) {
      this.parts.context.ledger.markDirty(name, "A part of its resync is missing.", { keepsWrites: true });
    } else if (isLast) {
      const running = cancellation(this.parts.halt);
      repair.running = running;
      const { context } = this.parts;
      const isBootstrap = context.ledger.dirty.get(keyOf(name))?.reason.startsWith(BOOTSTRAP_REASON);
      const urgency = isBootstrap ? "bootstrap" : "repair";
      const work: Work = { ...context, signal: running.signal, isCatchingUp: true, urgency, moment: undefined };
      this.enqueue(name, () => this.repair(work, name, repair).finally(() => running.abort()));
    }
  }

  /** Leaves the repair as it is if it already has its resync. */
  receiveFailure(name: Name, reason: string): void {
    if (this.repairs.get(keyOf(name))?.running) return;
    this.parts.context.ledger.markDirty(name, reason, { keepsWrites: true, hasFailed: true });
  }

  private repairOf(name: Name): Repair {
    const repair = this.repairs.get(keyOf(name)) ?? { parts: [], amount: NOTHING, deferred: [] };
    this.repairs.set(keyOf(name), repair);
    return repair;
  }

  private discard(name: Name): void {
    this.repairs.get(keyOf(name))?.running?.abort(new Error("Its resync was superseded."));
    this.repairs.delete(keyOf(name));
  }

  private enqueue(name: Name, work: () => Promise<void>): void {
    const key = keyOf(name);
    const worker = (this.workers.get(key) ?? Promise.resolve())
      .then(work)
      .catch(this.parts.fail)
      .finally(() => {
        if (this.workers.get(key) === worker) this.workers.delete(key);
      });
    this.workers.set(key, worker);
  }

  private async repair(work: Work, name: TableName, repair: Repair): Promise<void> {
    const { signal } = work;
    const attempt = { names: [name], keepsWrites: true };
    try {
      await work.copies.meters.during(keyOf(name), async (meter) => {
        const uncompared = new Uncompared(meter, repair.amount.bytes);
        const install = (): Promise<void> =>
          inFlight(work, attempt, () => this.install(work, name, repair, uncompared));
        await inTurn(this.slots[sizeOf(repair.amount)].tables, signal, install).finally(() =>
          uncompared.reduce(Infinity),
        );
      });
      await catchUp({ ...work, urgency: "repair" }, name, repair.deferred, this.parts);
    } catch (error) {
      if (!signal.aborted || error instanceof UncertainWrite) markFailed(work, attempt, error, true);
    }
  }

  private async install(work: Work, name: TableName, repair: Repair, uncompared: Uncompared): Promise<void> {
    const { ledger, signal } = work;
    const key = keyOf(name);
    const read = async (reference: Reference | undefined): Promise<Change> => {
      signal.throwIfAborted();
      if (reference === undefined) throw new RangeError("a resync has no parts");
      return this.parts.batches.read(reference, signal);
    };
    const last = (await read(repair.parts.at(-1))) as Change<"TableSnapshot" | "EmptySnapshot">;
    const draft = work.history.of(name);
    draft.moment = momentOf(work.clock, last);
    if (last.kind === "EmptySnapshot" && (last.isOutOfScope || !inScope(work.policy, name))) {
      await withRetries(work, () => leaveBehind(work, name));
    } else if (last.kind === "EmptySnapshot") {
      await withRetries(work, () => dropTable(work, name, undefined, last.skipped));
      signal.throwIfAborted();
      if (last.skipped !== null) ledger.notes.set(key, { kind: "skipped", reason: last.skipped });
    } else {
      const head = { ...last, files: null, partitions: [], statistics: [] };
      const forEachPart: Resync["forEachPart"] = async (visit, atOnce = 1) => {
        await mapConcurrently(repair.parts, atOnce, (reference) =>
          inTurn(this.slots[sizeOf(repair.amount)].parts, signal, async () => visit((await read(reference)) as Part)),
        );
      };
      await withRetries(work, () =>
        installResync(work, { head, forEachPart, onComparing: (bytes) => uncompared.reduce(bytes) }),
      );
      signal.throwIfAborted();
      ledger.highWaterMarks.delete(key);
      if (head.writeId > 0n) ledger.highWaterMarks.set(key, head.writeId);

      ledger.sweeps.set(key, head.round + 1n);
    }
    ledger.raiseMark(name, last.eventId);
    const isPending = ({ eventId, keepsWrites }: Deferred): boolean => !keepsWrites && eventId > last.eventId;
    ledger.setIntactThrough(name, repair.deferred.some(isPending) ? 0n : null);
    ledger.progress.tablesInstalled++;
    repair.parts = [];
  }
}
