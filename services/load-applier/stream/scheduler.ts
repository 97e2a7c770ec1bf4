import pLimit from "p-limit";
import { Condition } from "../../../libs/async/concurrency.ts";
import { Lanes } from "../../../libs/async/lanes.ts";
import { type Cancellation, cancellation, pause } from "../../../libs/async/signals.ts";
import type { Change, Dump } from "../../../libs/messages/change.ts";
import type { LoadCursor } from "../../../libs/state/layout.ts";
import { isDue } from "../apply-change.ts";
import type { Context } from "../context.ts";
import { NeedsSnapshot } from "../failures.ts";
import type { Repairs } from "../repair/repairs.ts";
import { type Batches, type Reference, weightOf } from "./batches.ts";
import { claimsOf } from "./claims.ts";
import type { Arrival } from "./intake.ts";
import type { Loaded } from "./loaded.ts";
import { removalsOf } from "./removals.ts";
import { route } from "./route.ts";
import type { Waits } from "./waits.ts";

/** Of the changes in memory: about 5,000 small ones. */
const MAX_WINDOW_WEIGHT = 100_000;
const CHANGES_AT_ONCE = 128;
/** If the window stays full for this long, the slowest table goes by snapshot and frees it. */
const PATIENCE_MS = 10_000;

interface Pending {
  cursor: LoadCursor;
  dump: Pick<Dump, "batch" | "type" | "createdAt">;
  unfinished: number;
  markers: Change<"Marker">[];
}

export interface SchedulerParts {
  context: Context;
  batches: Batches;
  repairs: Repairs;
  waits: Waits;
  loaded: Loaded;
  /** Ends the changes under way, and keeps the others from starting. */
  halt: AbortSignal;
  fail(error: unknown): void;
}

/** Applies each table's changes in order and different tables' side by side, and moves the cursor behind them. */
export class Scheduler {
  readonly lanes = new Lanes();
  private readonly slots = pLimit(CHANGES_AT_ONCE);
  private readonly changed = new Condition();
  /** In the order of the stream. */
  private readonly pending = new Set<Pending>();
  /** Oldest first. */
  private readonly running = new Set<Cancellation>();
  private weight = 0;
  /** All before it is applied, or belongs to a dirty name. */
  cursor: LoadCursor;
  /** When the last batch before the cursor was made. */
  cursorTime = 0;

  constructor(
    private readonly parts: SchedulerParts,
    cursor: LoadCursor,
  ) {
    this.cursor = cursor;
  }

  /** Resolves once there is room for another. */
  async submit({ dump, changes, repeatsThrough, cursor }: Arrival, signal: AbortSignal): Promise<void> {
    const { batch, offset, type, createdAt } = dump;
    const pending: Pending = { cursor, dump: { batch, type, createdAt }, unfinished: 0, markers: [] };
    this.pending.add(pending);
    this.parts.context.brake.foresee(removalsOf(this.parts.context, changes));
    for (const [index, change] of changes.entries()) {
      if (change.eventId <= repeatsThrough) continue;
      if (change.kind === "Marker" && change.name === null) {
        pending.markers.push(change);
        continue;
      }
      this.schedule(pending, change, () => {
        const reference = { batch: batch ?? "", index: offset + index, eventId: change.eventId, createdAt };
        this.parts.batches.keep(reference, change);
        return reference;
      });
    }
    this.advance();
    await this.makeRoom(signal);
  }

  /** Resolves once no change is left to run. */
  finish(): Promise<void> {
    return this.changed.until(() => this.weight === 0);
  }

  private schedule(pending: Pending, change: Change, refer: () => Reference): void {
    const { ledger, prefetches } = this.parts.context;
    const writes = change.kind === "CommitTransaction" ? change.writes : [];
    for (const write of writes)
      if (!ledger.isDirty(write.name) && isDue(ledger, change, write.name)) prefetches.begin(write);
    const weight = weightOf(change);
    pending.unfinished++;
    this.weight += weight;
    void this.lanes
      .run(claimsOf(change), () =>
        // Before the lane is free, so that no later change runs past one that failed.
        this.slots(() => this.apply(change, refer)).then(() => {
          pending.unfinished--;
          this.advance();
        }, this.parts.fail),
      )
      .finally(() => {
        for (const write of writes) prefetches.discard(write);
        this.weight -= weight;
        this.changed.notify();
      });
  }

  private async apply(change: Change, refer: () => Reference): Promise<void> {
    const { context, halt, repairs, waits } = this.parts;
    halt.throwIfAborted();
    if (change.kind === "Marker") return waits.reach(change);
    const running = cancellation(halt);
    this.running.add(running);
    try {
      await context.origins.learn(change);
      const urgency = change.kind === "Sweep" ? "repair" : "live";
      await route({ ...context, signal: running.signal, isCatchingUp: false, urgency, repairs, refer }, change);
    } finally {
      running.abort();
      this.running.delete(running);
    }
  }

  private advance(): void {
    const { context, loaded, waits } = this.parts;
    const before = this.cursor;
    for (const pending of this.pending) {
      if (pending.unfinished > 0) break;
      this.pending.delete(pending);
      this.cursor = pending.cursor;
      this.cursorTime = pending.dump.createdAt;
      if (pending.dump.batch !== null) loaded.add(pending.dump.batch, pending.dump.type);
      for (const marker of pending.markers) waits.reach(marker);
    }
    if (this.cursor !== before) context.ledger.journal.add(context.stored.loadCursor.set(this.cursor));
  }

  private async makeRoom(signal: AbortSignal): Promise<void> {
    const hasRoom = (): boolean => this.weight < MAX_WINDOW_WEIGHT;
    if (hasRoom()) return;
    const waiting = cancellation(signal);
    const evict = async (): Promise<void> => {
      for (
        let [oldest] = this.running;
        await pause(this.parts.context.clock, PATIENCE_MS, waiting.signal);
        [oldest] = this.running
      ) {
        oldest?.abort(new NeedsSnapshot("Its copies were holding up the other tables.", true));
      }
    };
    void evict();
    await this.changed.until(hasRoom, signal).finally(() => waiting.abort());
  }
}
