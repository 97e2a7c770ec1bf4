import type { Config, Policy } from "../config/config.ts";
import { databaseName, keyOf, type Name } from "../model/names.ts";
import { type Happening, isRemoval, type RemovalEvidence } from "../state/evidence.ts";
import type { Storage } from "../storage/storage.ts";
import type { Clock } from "../support/clock/clock.ts";
import { normalizeUri } from "../support/uri.ts";
import { Draft } from "./draft.ts";
import type { Body, Era, Moment, Removal, Retiming, Step } from "./entries.ts";
import { Places } from "./files.ts";
import { HistoryLog } from "./log.ts";
import { MarkCache, Marks } from "./marks.ts";
import { HistoryReader, type View } from "./reader.ts";
import { Standing } from "./standing.ts";

const VIEW_LASTS_MS = 30_000;

export type BeforeRetiming = (
  file: { uri: string; length: number; modifiedAt: number },
  to: Retiming["to"],
) => Promise<void>;

export interface RecorderNeeds {
  clock: Clock;
  config: Pick<Config, "namespace">;
  policy: Pick<Policy, "name" | "externalBaseDir" | "history">;
  storage: Storage;
}

/** What a recorder is told by its owner, and tells it. */
export interface Witness {
  era(): Era | null;
  isDirty(name: Name): boolean;
  /** A step has been recorded. Its name has a base in this era from then on, unless it is gone. */
  recorded(name: string, step: Step): void;
  removed(evidence: RemovalEvidence): void;
}

/** Writes one policy's history. Where none is kept, it still tells its witness of each removal. */
export class Recorder {
  readonly reader: HistoryReader;
  /** The target's databases that are sources of replication, whose removed files Hive moves to its change-management root. */
  readonly recycling = new Set<string>();
  /** How many removals it has recorded. */
  announced = 0;
  private readonly drafts = new Map<string, Draft>();
  private readonly marks: MarkCache;
  /** Names whose last entry says that they are behind, or catching up. */
  private readonly unlevel = new Map<string, "behind" | "catching up">();
  /** Names with entries that the view lacks. */
  private readonly touched = new Set<string>();
  private viewedAt: number;

  private constructor(
    private readonly needs: RecorderNeeds,
    reader: HistoryReader,
    private view: View | undefined,
    /** Undefined if no history is kept. */
    readonly log: HistoryLog | undefined,
    private readonly witness: Witness,
  ) {
    this.reader = reader;
    this.marks = new MarkCache(needs.clock);
    this.viewedAt = needs.clock.elapsed();
  }

  static async open(needs: RecorderNeeds, witness: Witness): Promise<Recorder> {
    const { config, policy, storage } = needs;
    const places = new Places(config, policy, policy.externalBaseDir);
    const reader = new HistoryReader(storage, places);
    const view = policy.history ? await reader.view() : undefined;
    const log = view && new HistoryLog(needs, places, view, () => witness.era());
    return new Recorder(needs, reader, view, log, witness);
  }

  /** As it was when it was last read. */
  get lastView(): View | undefined {
    return this.view;
  }

  /** Runs a change to those names, and records what it did to each that has not become dirty meanwhile. */
  async during(
    names: Name[],
    moment: Moment | undefined,
    isCatchingUp: boolean,
    work: () => Promise<void>,
  ): Promise<void> {
    const drafts = names.map((name) => [keyOf(name), this.draftFor(name, moment, isCatchingUp)] as const);
    for (const [key, draft] of drafts) this.drafts.set(key, draft);
    try {
      await work();
    } catch (error) {
      for (const [, draft] of drafts) draft.isSpoilt = true;
      throw error;
    } finally {
      for (const [key, draft] of drafts) {
        if (this.drafts.get(key) === draft) this.drafts.delete(key);
        this.close(key, draft);
      }
    }
  }

  /** Of the change under way. What is told to it at any other time is not recorded. */
  of(name: Name): Draft {
    return this.drafts.get(keyOf(name)) ?? this.draftFor(name, undefined);
  }

  /** The moment of the change under way, which may be its database's. */
  momentOf(name: Name): Moment | undefined {
    return (this.drafts.get(keyOf(name)) ?? this.drafts.get(keyOf(databaseName(name.database))))?.moment;
  }

  /** Records a base at once, apart from any change that is under way. */
  async recordBase(
    name: Name,
    moment: Moment,
    isDoubtful: boolean,
    fill: (draft: Draft) => Promise<void>,
  ): Promise<void> {
    const draft = this.draftFor(name, moment).beginBase();
    await fill(draft);
    const wasBehind = this.unlevel.get(keyOf(name)) === "behind";
    this.close(keyOf(name), draft, isDoubtful);
    // A dirty table stays behind.
    if (wasBehind && isDoubtful) this.markBehind(keyOf(name), null);
  }

  /** What it is that a replica is dropped now: a command drops one only to copy it again. */
  dropping(name: Name): Happening {
    return { action: this.momentOf(name) ? "dropped" : "replaced", partitions: [], partitionCount: 0 };
  }

  /** The source has no such table or database any more. */
  gone(name: Name, happening: Happening | null, moment = this.momentOf(name)): void {
    const key = keyOf(name);
    const draft = this.drafts.get(key);
    if (happening && draft?.removedBytes) happening.bytes = draft.removedBytes;
    if (draft) Object.assign(draft, { isSpoilt: true, happening: null });
    if (happening) this.tell(key, moment, happening);
    if (moment === undefined || this.log === undefined) return;
    const isCatchingUp = this.witness.isDirty(name) || undefined;
    this.addStep(key, { kind: "gone", moment, facts: [], parts: 0, happening, isCatchingUp }, new Marks(false));
  }

  behind(name: Name, after: bigint | null): void {
    const key = keyOf(name);
    const draft = this.drafts.get(key);
    if (draft) draft.isSpoilt = true;
    if (this.unlevel.get(key) !== "behind") this.markBehind(key, after);
  }

  /** For a name that is no longer dirty. */
  level(name: Name): void {
    const key = keyOf(name);
    const status = this.unlevel.get(key);
    // It had no replica, and went with its database.
    if (status === "behind" && name.table !== null) this.gone(name, null);
    if (status !== "catching up") return;
    this.setUnlevel(key, undefined);
    this.add(key, { kind: "level" });
  }

  left(name: Name): void {
    this.unlevel.delete(keyOf(name));
    this.marks.forget(keyOf(name));
    this.add(keyOf(name), { kind: "left" });
  }

  /** Gives the directory to move the files to, once the history says where they are. Only where one is kept. */
  async announce(name: Name, removal: Omit<Removal, "kind" | "id">): Promise<string> {
    const id = this.needs.clock.uniqueName();
    this.add(keyOf(name), { kind: "removal", id, ...removal });
    await Promise.all([this.log?.makePrivateIn(removal.root), this.log?.flush()]);
    this.announced++;
    return this.reader.places.keptIn(removal.root, id);
  }

  /** Before a directory is moved. */
  async moving(name: Name, from: string, to: string): Promise<void> {
    this.add(keyOf(name), { kind: "move", from, to });
    await this.log?.flush();
  }

  /** Before a file is given another time, by which earlier listings would no longer know it. */
  async retiming(name: Name, ...[file, to]: Parameters<BeforeRetiming>): Promise<void> {
    if (!(await this.marksOf(name)).exists) return;
    const [uri, version] = [normalizeUri(file.uri), to.version || undefined];
    this.add(keyOf(name), {
      kind: "retiming",
      uri,
      length: file.length,
      from: file.modifiedAt,
      to: { modifiedAt: to.modifiedAt, version },
    });
    await this.log?.flush();
  }

  /** What the history has of the name now. */
  async marksOf(name: Name): Promise<Marks> {
    const key = keyOf(name);
    const known = this.marks.get(key);
    if (known !== undefined || this.log === undefined) return known ?? new Marks(false);
    const view = await this.recentView(this.touched.has(key));
    const standing = await this.reader.read(async (one) => {
      const read = new Standing(({ kind }) => kind !== "partition");
      for await (const entry of one.entriesOf(key)) read.take(entry);
      return read;
    }, view);
    const marks = this.marks.get(key) ?? new Marks(standing.facts !== undefined);
    if (this.marks.get(key)) return marks;
    for (const fact of standing.facts?.values() ?? []) marks.take(fact);
    marks.isLevel = standing.status === "level";
    this.marks.set(key, marks);
    return marks;
  }

  /** The keys of a database's tables that the history may take to exist, but for those that are `known` to. With null, of databases. */
  async namesBesides(database: string | null, known: string[]): Promise<string[]> {
    const skipped = [...known, ...this.marks.ended()];
    const own = new Set(
      skipped.filter((key) => database === null || key.startsWith(`${keyOf(databaseName(database))}.`)),
    );
    return this.reader.read((view) => view.namesIn(database, own), await this.recentView(false));
  }

  async recentView(mustBeNew: boolean): Promise<View> {
    const { clock } = this.needs;
    if (this.view && !mustBeNew && clock.elapsed() - this.viewedAt < VIEW_LASTS_MS) return this.view;
    await this.log?.flush();
    const [viewedAt, seen] = [clock.elapsed(), [...this.touched].filter((key) => this.log?.isDurable(key))];
    const written = this.log?.written;
    const view = await this.reader.view();
    if (viewedAt < this.viewedAt) return view;
    Object.assign(this, { view, viewedAt });
    if (written === this.log?.written) for (const key of seen) if (this.log?.isDurable(key)) this.touched.delete(key);
    this.marks.trim();
    return view;
  }

  private draftFor(name: Name, moment: Moment | undefined, isCatchingUp = false): Draft {
    const key = keyOf(name);
    const parts = {
      isOn: this.log !== undefined,
      marks: (): Marks | undefined => this.marks.get(key),
      write: (body: Body): void => this.add(key, body),
    };
    return new Draft(parts, moment, isCatchingUp);
  }

  private close(key: string, draft: Draft, isDoubtful = false): void {
    const [step, happening] = [draft.step(), draft.summary()];
    if (happening) this.tell(key, draft.moment, happening);
    if (step) this.addStep(key, isDoubtful ? { ...step, isDoubtful } : step, draft.marks);
    // They may have taken facts that are not recorded after all.
    else if (draft.isSpoilt && this.marks.get(key)) this.marks.forget(key);
  }

  private addStep(key: string, step: Step, marks: Marks | undefined): void {
    if (marks !== undefined) this.marks.set(key, marks);
    if (step.kind !== "change") this.setUnlevel(key, step.isCatchingUp ? "catching up" : undefined);
    this.add(key, step);
    this.witness.recorded(key, step);
  }

  private markBehind(key: string, after: bigint | null): void {
    this.setUnlevel(key, "behind");
    this.add(key, { kind: "behind", after });
  }

  private setUnlevel(key: string, status: "behind" | "catching up" | undefined): void {
    if (status) this.unlevel.set(key, status);
    else this.unlevel.delete(key);
    const marks = this.marks.get(key);
    if (marks) marks.isLevel = status === undefined;
  }

  private add(key: string, body: Body): void {
    if (this.log === undefined) return;
    this.touched.add(key);
    this.log.add(key, this.witness.era()?.number ?? this.view?.eras.at(-1)?.number ?? 0, body);
  }

  private tell(name: string, moment: Moment | undefined, happening: Happening): void {
    if (!isRemoval(happening)) return;
    const at = this.needs.clock.now();
    const eventId = moment?.isEvent ? moment.eventId : null;
    this.witness.removed({ name, at, time: moment?.time ?? at, eventId, ...happening });
  }
}
