import type { Constraints } from "../catalog/constraints.ts";
import type { KnownRebalances, WrittenPartitions } from "../catalog/transactions.ts";
import type { Lease } from "../leases/lease.ts";
import { greatest, least } from "../model/ids.ts";
import { databaseName, keyOf, type Name, nameFromKey } from "../model/names.ts";
import { type LoadTotals, NO_TOTALS } from "../state/cycles.ts";
import type { Dirty, Note, Omissions, PolicyState, Progress, Replayed } from "../state/layout.ts";
import { backOffMs } from "../support/async/retry.ts";
import type { Clock } from "../support/clock/clock.ts";
import type { Log } from "../support/log.ts";
import { Journal, JournaledMap } from "./journal.ts";

const FIRST_RETRY_MS = 500;
const LONGEST_RETRY_MS = 60_000;

/** Null stands for no limit. */
const lower = (one: bigint | null, other: bigint | null): bigint | null =>
  one === null || other === null ? (one ?? other) : least(one, other);

export interface Marking {
  /** Whether the writes that a transactional table already holds can still be trusted. */
  keepsWrites?: boolean;
  /** Its resync failed, so the next one waits. */
  hasFailed?: boolean;
  /** Whoever waits for one of these names must now wait for this one too. */
  heirOf?: Name[];
}

export interface DirtyListener {
  marked(name: Name, heirOf: Name[]): void;
  cleaned?(name: Name): void;
}

interface Parts {
  clock: Clock;
  log: Log;
  lease: Lease;
  stored: PolicyState;
}

/** What the applier knows of each name on the target. */
export class Ledger {
  listeners: DirtyListener[] = [];
  /** Names that a call with no answer may still change, and until when. */
  private readonly unsettled = new Map<string, number>();
  /** By table: the source's constraints, while some could not be added. Each sweep brings them again. */
  readonly pendingConstraints = new Map<string, Constraints>();
  readonly progress: Progress = {
    tablesInstalled: 0,
    filesCopied: 0,
    bytesCopied: 0,
    filesPending: 0,
    bytesPending: 0,
  };
  /** Replicas made since this applier started. */
  tablesAdded = 0;
  /** Every event up to this one is applied, or belongs to a dirty name. */
  loadedEventId: bigint | undefined;
  /** Since when each name has been behind, while a new generation has yet to mark it dirty again. */
  private readonly earlierLags = new Map<string, number>();
  private published = "";

  private constructor(
    private readonly parts: Parts,
    readonly journal: Journal,
    readonly marks: JournaledMap<bigint>,
    readonly versionMarkers: JournaledMap<bigint>,
    readonly highWaterMarks: JournaledMap<bigint>,
    readonly sweeps: JournaledMap<bigint>,
    readonly dirty: JournaledMap<Dirty>,
    readonly notes: JournaledMap<Note>,
    readonly omissions: JournaledMap<Omissions>,
    readonly constrained: JournaledMap<boolean>,
    readonly inFlight: JournaledMap<boolean>,
    readonly unconfirmed: JournaledMap<Pick<Dirty, "intactThrough">>,
    readonly replays: JournaledMap<Replayed>,
    readonly holdings: JournaledMap<number>,
    readonly rebalances: JournaledMap<KnownRebalances>,
    readonly unannounced: JournaledMap<Omit<WrittenPartitions, "name">>,
    readonly recorded: JournaledMap<true>,
    private readonly earlierTotals: LoadTotals,
  ) {}

  static async load(parts: Parts): Promise<Ledger> {
    const { stored } = parts;
    const journal = new Journal(parts.lease);
    return new Ledger(
      parts,
      journal,
      await JournaledMap.load(journal, stored.lastReplId),
      await JournaledMap.load(journal, stored.versionMarkers),
      await JournaledMap.load(journal, stored.highWaterMarks),
      await JournaledMap.load(journal, stored.sweeps),
      await JournaledMap.load(journal, stored.dirty),
      await JournaledMap.load(journal, stored.notes),
      await JournaledMap.load(journal, stored.omissions),
      await JournaledMap.load(journal, stored.constrained),
      await JournaledMap.load(journal, stored.inFlight),
      await JournaledMap.load(journal, stored.unconfirmed),
      await JournaledMap.load(journal, stored.replays),
      await JournaledMap.load(journal, stored.holdings),
      await JournaledMap.load(journal, stored.rebalances),
      await JournaledMap.load(journal, stored.unannounced),
      await JournaledMap.load(journal, stored.recorded),
      (await stored.totals.get()) ?? NO_TOTALS,
    );
  }

  /** Stores the counts, if they have changed. */
  publishProgress(): void {
    const { earlierTotals: earlier, journal, parts, progress, tablesAdded } = this;
    const text = JSON.stringify([progress, tablesAdded]);
    if (text === this.published) return;
    this.published = text;
    journal.add(parts.stored.progress.set(progress));
    journal.add(
      parts.stored.totals.set({
        files: earlier.files + progress.filesCopied,
        bytes: earlier.bytes + progress.bytesCopied,
        tablesInstalled: earlier.tablesInstalled + progress.tablesInstalled,
        tablesAdded: earlier.tablesAdded + tablesAdded,
      }),
    );
  }

  /** What an event is judged against: the greater of the name's own mark and its database's. */
  markOf(name: Name): bigint {
    return greatest(this.marks.get(keyOf(name)) ?? 0n, this.marks.get(keyOf(databaseName(name.database))) ?? 0n);
  }

  raiseMark(name: Name, eventId: bigint): void {
    if (eventId > (this.marks.get(keyOf(name)) ?? -1n)) this.marks.set(keyOf(name), eventId);
  }

  /** For the tables that have no replica any more. No change up to that event may come again. */
  forgetDropped(throughEventId: bigint): void {
    for (const [key, mark] of this.marks.entries()) {
      const isKnown = [this.holdings, this.dirty, this.notes, this.inFlight, this.unconfirmed].some((map) =>
        map.has(key),
      );
      if (mark >= throughEventId || isKnown || nameFromKey(key).table === null) continue;
      this.marks.delete(key);
      this.sweeps.delete(key);
    }
  }

  isDirty(name: Name): boolean {
    return this.dirty.has(keyOf(name));
  }

  /** Whether the table lacks something that a later attempt is to bring. */
  isBehind(key: string): boolean {
    const database = databaseName(nameFromKey(key).database);
    return this.dirty.has(key) || this.isDirty(database) || this.notes.get(key)?.kind === "incomplete";
  }

  dirtyTablesIn(database: string): Name[] {
    return this.dirty
      .keys()
      .map(nameFromKey)
      .filter((name) => name.database === database && name.table !== null);
  }

  /** Issues a new ticket, so that no resync begun before now counts. */
  markDirty(name: Name, reason: string, { keepsWrites = false, hasFailed = false, heirOf = [] }: Marking = {}): void {
    const { clock, log } = this.parts;
    const key = keyOf(name);
    const before = this.dirty.get(key);
    const failures = hasFailed ? (before?.failures ?? 0) + 1 : 0;
    const delay = hasFailed ? backOffMs(failures, FIRST_RETRY_MS, LONGEST_RETRY_MS) : 0;
    // An open write id may be committed or aborted without its files from now on.
    const open = this.replays.entries().flatMap(([, { writes }]) => writes.filter(({ table }) => table === key));
    const intactThrough = keepsWrites
      ? open.map(({ writeId }) => writeId - 1n).reduce(lower, before?.intactThrough ?? null)
      : 0n;
    const unsettledUntil = this.isUnsettled(name) ? this.unsettled.get(key) : undefined;
    this.dirty.set(key, {
      reason,
      ticket: clock.uniqueName(),
      since: before?.since ?? this.earlierLags.get(key) ?? clock.now(),
      afterEventId: before ? before.afterEventId : this.loadedEventId,
      failures,
      retryAt: Math.max(clock.now() + delay, unsettledUntil ?? 0),
      unsettledUntil,
      intactThrough,
      missingUri: keepsWrites ? before?.missingUri : undefined,
    });
    this.earlierLags.delete(key);
    if (hasFailed) log.warn({ name: key, failures }, reason);
    else if (heirOf.length > 0) log.debug({ name: key }, `Dirty: ${reason}`);
    else log.info({ name: key }, `Dirty: ${reason}`);
    for (const listener of this.listeners) listener.marked(name, heirOf);
  }

  /** For a new generation. The dirty names that keep failing have lacked changes since before it, so their lag stays. */
  forgetProgress(): void {
    for (const [key, { since, failures }] of this.dirty.entries()) if (failures > 0) this.earlierLags.set(key, since);
    const progress = [this.marks, this.versionMarkers, this.sweeps, this.unconfirmed, this.replays, this.recorded];
    for (const map of [...progress, ...this.descriptions()]) map.clear();
  }

  /** For an operator who has fixed the cause, and should not have to wait out the back-off. */
  retryNow(key: string): void {
    const dirty = this.dirty.get(key);
    const retryAt = Math.max(this.parts.clock.now(), dirty?.unsettledUntil ?? 0);
    if (dirty && dirty.retryAt > retryAt) this.dirty.set(key, { ...dirty, retryAt });
  }

  setIntactThrough(name: Name, intactThrough: bigint | null): void {
    const dirty = this.dirty.get(keyOf(name));
    if (dirty && dirty.intactThrough !== intactThrough) this.dirty.set(keyOf(name), { ...dirty, intactThrough });
  }

  /** Only for a commit in the stream, since a later drop or rename must be able to take it back. */
  setMissing(name: Name, missingUri: string | undefined): void {
    const dirty = this.dirty.get(keyOf(name));
    if (dirty && dirty.missingUri !== missingUri) this.dirty.set(keyOf(name), { ...dirty, missingUri });
  }

  limitIntactThrough(name: Name, limit: bigint | null): void {
    this.setIntactThrough(name, lower(this.dirty.get(keyOf(name))?.intactThrough ?? null, limit));
  }

  /** `intactThrough` is what would hold if the target lost this write. */
  noteUnconfirmed(name: Name, intactThrough: bigint | null): void {
    const before = this.unconfirmed.get(keyOf(name))?.intactThrough ?? null;
    this.unconfirmed.set(keyOf(name), { intactThrough: lower(before, intactThrough) });
  }

  markClean(name: Name): void {
    const before = this.dirty.get(keyOf(name));
    if (before === undefined) return;
    if (before.failures > 0) this.parts.log.info({ name: keyOf(name) }, "It has caught up.");
    this.dirty.delete(keyOf(name));
    if (this.omissions.get(keyOf(name))?.changes?.kind === "incomplete") this.setOmission(name, "changes", undefined);
    for (const listener of this.listeners) listener.cleaned?.(name);
  }

  /** No resync of the name begins before that time. */
  unsettleUntil(name: Name, time: number): void {
    this.unsettled.set(keyOf(name), time);
  }

  isUnsettled(name: Name): boolean {
    if ((this.unsettled.get(keyOf(name)) ?? 0) <= this.parts.clock.now()) this.unsettled.delete(keyOf(name));
    return this.unsettled.has(keyOf(name));
  }

  noteIncomplete(name: Name, reason: string): void {
    const before = this.notes.get(keyOf(name));
    if (before?.reason !== reason) this.notes.set(keyOf(name), this.dated({ kind: "incomplete", reason }, before));
  }

  setOmission(name: Name, aspect: keyof Omissions, omission: Note | undefined): void {
    const { [aspect]: before, ...others } = this.omissions.get(keyOf(name)) ?? {};
    if (before?.reason === omission?.reason) return;
    if (omission || Object.keys(others).length > 0)
      this.omissions.set(keyOf(name), { ...others, ...(omission && { [aspect]: this.dated(omission, before) }) });
    else this.omissions.delete(keyOf(name));
  }

  private dated(note: Note, before: Note | undefined): Note {
    return note.kind === "incomplete" ? { ...note, since: before?.since ?? this.parts.clock.now() } : note;
  }

  /** The names in a database that anything is known of, besides a watermark. */
  describedIn(database: string): Name[] {
    return this.descriptions()
      .flatMap((map) => map.keys().map(nameFromKey))
      .filter((name) => name.database === database);
  }

  /** For a name that no longer means the same object. Its watermark stays. */
  forget(name: Name): void {
    for (const map of this.descriptions()) map.delete(keyOf(name));
    this.pendingConstraints.delete(keyOf(name));
  }

  rename(from: Name, to: Name): void {
    for (const map of this.descriptions()) map.move(keyOf(from), keyOf(to));
    const pending = this.pendingConstraints.get(keyOf(from));
    this.pendingConstraints.delete(keyOf(from));
    if (pending) this.pendingConstraints.set(keyOf(to), pending);
    else this.pendingConstraints.delete(keyOf(to));
  }

  private descriptions(): Pick<JournaledMap<unknown>, "keys" | "delete" | "move" | "clear">[] {
    return [this.highWaterMarks, this.notes, this.omissions, this.constrained, this.rebalances, this.unannounced];
  }
}
