import { isHiddenName } from "../model/manifest.ts";
import { isPacked } from "../model/packed.ts";
import { ACTIONS, type Action, type Happening } from "../state/evidence.ts";
import { type Body, type Fact, type Moment, PART_BYTES, type RecordedFile, type Step } from "./entries.ts";
import { digestOf, inPieces, keyOfFact, type Listed, listingOf, weightOf } from "./facts.ts";
import { Marks, markOf, unrecordedAmong } from "./marks.ts";

const NAMES_KEPT = 5;

export interface DraftParts {
  /** False if no history is kept, so that only what happened is gathered. */
  isOn: boolean;
  /** What the history has of the name, if that is in memory. */
  marks(): Marks | undefined;
  write(body: Body): void;
}

/** Gathers what one change does to one name. It becomes a step only if the change succeeds. */
export class Draft {
  kind: "base" | "change" = "change";
  happening: Happening | null = null;
  removedBytes = 0;
  /** The name became dirty meanwhile, or is gone. */
  isSpoilt = false;
  /** Something in a base is known only to the target. */
  isPartial = false;
  /** Of a base. */
  marks: Marks | undefined;
  private facts: Fact[] = [];
  private weight = 0;
  private parts = 0;

  constructor(
    private readonly given: DraftParts,
    /** Undefined for a command's own work, which says nothing of the source. */
    public moment: Moment | undefined,
    public isCatchingUp = false,
  ) {}

  /** What follows is all that there is to the name. */
  beginBase(): this {
    return Object.assign(this, { kind: "base", marks: new Marks(), isPartial: false, facts: [], weight: 0, parts: 0 });
  }

  add(fact: Fact, listed?: RecordedFile[]): void {
    if (!this.given.isOn || this.isSpoilt || this.moment === undefined) return;
    const known = fact.kind === "files" ? undefined : this.markAt(keyOfFact(fact))?.digest;
    if (fact.kind === "problem" && fact.text === null && known === undefined) return;
    if (known !== undefined && known === markOf(fact)?.digest) return;
    (this.marks ?? this.given.marks())?.take(fact, listed);
    for (const piece of inPieces(fact)) {
      this.facts.push(piece);
      this.weight += weightOf(piece);
      if (this.weight < PART_BYTES) continue;
      this.given.write({ kind: "part", facts: this.facts });
      Object.assign(this, { facts: [], weight: 0, parts: this.parts + 1 });
    }
  }

  /** Records a directory's files, unless the history has just these already. */
  list(listed: Listed): void {
    if (!this.given.isOn) return;
    const digest = listed.isAdded ? undefined : digestOf(listed);
    const mark = this.markAt(`files ${listed.partition}`);
    const bringsChecksums = mark?.lacksChecksums && !isPacked(listed.files) && listed.files.some((one) => one.checksum);
    if (digest === undefined || digest !== mark?.digest || bringsChecksums)
      this.add(listingOf(listed, digest), isPacked(listed.files) ? undefined : listed.files);
  }

  /** Whether the history lacks one of these files, or with `needsChecksums` the checksum of one. */
  lacksAny(partition: string, files: RecordedFile[], needsChecksums: boolean): boolean {
    const mark = this.markAt(`files ${partition}`);
    if (!this.given.isOn || (files.length === 0 && mark === undefined)) return false;
    return unrecordedAmong(mark, files)?.length !== 0 || (needsChecksums && mark?.lacksChecksums === true);
  }

  /** Those of the files that are leaving a directory which Skep did not put there. Ask before `list`. */
  strangersAmong(listed: Listed, leaving: RecordedFile[]): string[] {
    const known = this.given.marks();
    const mark = known?.isLevel ? known.get(`files ${listed.partition}`) : undefined;
    // If the source's listing is the recorded one, even a file that looks known was changed on the target.
    const strangers = mark?.digest === digestOf(listed) ? leaving : (unrecordedAmong(mark, leaving) ?? []);
    return strangers.map(({ path }) => (listed.partition ? `${listed.partition}/${path}` : path));
  }

  /** Of several things that one change does, the gravest is told. */
  note(action: Action, { partitions = [], strangers = [], detail }: Detail = {}): void {
    const before = this.happening;
    const rank = before ? ACTIONS.indexOf(action) - ACTIONS.indexOf(before.action) : 1;
    const now = before && rank <= 0 ? before : { ...before, action, partitions: [], partitionCount: 0 };
    if (rank >= 0) {
      now.partitions = [...now.partitions, ...partitions.filter(Boolean)].slice(0, NAMES_KEPT);
      now.partitionCount += partitions.filter(Boolean).length;
    }
    if (strangers.length > 0) {
      now.strangers = [...(now.strangers ?? []), ...strangers].slice(0, NAMES_KEPT);
      now.strangerCount = (now.strangerCount ?? 0) + strangers.length;
    }
    now.detail ??= detail;
    this.happening = now;
  }

  /** For a directory that has lost files, and is left with those `listed`. */
  noteLoss(listed: Listed, leaving: RecordedFile[], leavingCount: number): void {
    const { partition, files } = listed;
    const strangers = this.strangersAmong(listed, leaving);
    const hasRows = isPacked(files) || files.some(({ path }) => !isHiddenName(path));
    const isOnlyStrangers = strangers.length > 0 && strangers.length === leavingCount;
    this.note(isOnlyStrangers ? "cleared" : hasRows ? "overwritten" : "truncated", {
      partitions: [partition],
      strangers,
    });
  }

  /** What happened, with the bytes that it removed. */
  summary(): Happening | null {
    return this.happening && { ...this.happening, ...(this.removedBytes > 0 && { bytes: this.removedBytes }) };
  }

  /** Undefined if there is nothing to record. */
  step(): Step | undefined {
    const { kind, moment, facts, parts, isCatchingUp } = this;
    const happening = this.summary();
    const isEmpty = kind === "change" && facts.length + parts === 0 && happening === null;
    if (!this.given.isOn || this.isSpoilt || moment === undefined) return undefined;
    // One that changes nothing may still say that the states until a later event were never seen.
    if (isEmpty && !(moment.isEvent && moment.through > moment.eventId)) return undefined;
    return { kind, moment, facts, parts, happening, ...(isCatchingUp && { isCatchingUp }) };
  }

  private markAt(key: string): ReturnType<Marks["get"]> {
    return (this.marks ?? this.given.marks())?.get(key);
  }
}

interface Detail {
  partitions?: string[];
  strangers?: string[];
  detail?: string;
}
