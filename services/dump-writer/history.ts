import type { EventBody, SourceEvent } from "../../libs/catalog/event.ts";
import { effectsOf } from "../../libs/formats/event-effects.ts";
import { formatOf } from "../../libs/formats/formats.ts";
import { type Addition, additionIn, largeDirectoryIn } from "../../libs/formats/source.ts";
import { greatest } from "../../libs/model/ids.ts";
import { databaseName, keyOf, type Name, nameOf } from "../../libs/model/names.ts";
import { isPartitionRename, partitionNameIn } from "../../libs/model/partition-name.ts";
import type { EventReader } from "./shared-log.ts";

/** In events, or in the partitions that they name. At about 150 bytes each. */
const MOST_READ_AHEAD = 250_000;
const SMALLEST_PRUNE = 1_000;
const RECENT_EVENTS = 1_000n;
const ANY_NAME = "";
const ALTERING: EventBody["kind"][] = ["AlterTable", "AddPartitions", "AlterPartitions", "DropPartitions"];

const entryKey = (kind: string, name: Name, partition = ""): string => `${kind} ${keyOf(name)}\0${partition}`;

/**
 * What has happened to each name lately. A listing is made some time after its event, and Hive reuses paths, so it
 * counts only if the name still meant the same object when it ended. To tell, this reads ahead of the stream.
 */
export class History {
  private readonly source: EventReader;
  private readonly lastEventIds = new Map<string, bigint>();
  private readonly additions = new Map<string, (Addition & { id: bigint })[]>();
  /** What has been read ahead of the stream. */
  private pages: { through: bigint; weight: number }[] = [];
  /** The latest event that the source is known to have. */
  private logEnd = 0n;
  private readonly holds = new Set<{ eventId: bigint }>();
  private streamPosition: bigint;
  private pruneAt = SMALLEST_PRUNE;
  private reading: Promise<void> = Promise.resolve();
  /** Every event up to this one is taken into account. */
  position: bigint;
  /** That event's. */
  latestTime = 0;
  /** The last commit among those. */
  lastCommit = 0n;

  constructor(
    source: EventReader,
    position: bigint,
    private readonly options: { mostAhead?: number; reshape?(event: SourceEvent): SourceEvent } = {},
  ) {
    this.source = source;
    this.position = position;
    this.streamPosition = position;
  }

  /** It has stopped reading ahead, in a long backlog. Until it goes on, any name may have been replaced. */
  get isBehind(): boolean {
    return this.position < this.logEnd;
  }

  record(events: SourceEvent[]): void {
    for (const { id, time, body } of events) {
      if (id <= this.position) continue;
      if (id > this.position + 1n) this.lastEventIds.set(ANY_NAME, id - 1n);
      for (const effect of effectsOf(body)) {
        if (effect.name === null) {
          this.lastEventIds.set(ANY_NAME, id);
          continue;
        }
        if (effect.kind === "listed" && largeDirectoryIn(body)) {
          // Whether the stream lists it is not known yet.
          const [key, addition] = [entryKey("added", effect.name, effect.partition), additionIn(body, time)];
          if (addition) this.additions.set(key, [...(this.additions.get(key) ?? []), { ...addition, id }]);
          continue;
        }
        this.lastEventIds.set(entryKey(effect.kind, effect.name), id);
        if ("partition" in effect)
          this.lastEventIds.set(entryKey(effect.kind, effect.name, `/${effect.partition}`), id);
      }
      if (body.kind === "DropDatabase") this.lastEventIds.set(entryKey("dropped", databaseName(body.name)), id);
      if (ALTERING.includes(body.kind) && "table" in body && body.kind !== "Unreadable") {
        this.lastEventIds.set(entryKey("altered", nameOf(body.table)), id);
      }
      if (
        (body.kind === "AddPartitions" ||
          (body.kind === "AlterPartitions" && isPartitionRename(body.before, body.partitions[0]))) &&
        formatOf(body.table).isMirrored
      ) {
        for (const partition of body.partitions)
          this.lastEventIds.set(entryKey("made", nameOf(body.table), partitionNameIn(body.table, partition)), id);
      }
      if (body.kind === "AllocateWriteIds") {
        for (const { writeId } of body.allocations)
          this.lastEventIds.set(entryKey("allocated", body.name, String(writeId)), id);
      }
      if (body.kind === "CommitTransaction") this.lastCommit = id;
      this.position = id;
      this.latestTime = Math.max(this.latestTime, time);
    }
  }

  /** The stream is about to list that directory for the event. */
  noteListed(eventId: bigint, name: Name, partition: string): void {
    if (!this.listedAfter(eventId, name, partition))
      this.lastEventIds.set(entryKey("listed", name, `/${partition}`), eventId);
  }

  /** Takes in everything that the source has logged by now, unless it then `isBehind`. Call it after reading, and then ask. */
  async catchUp(): Promise<void> {
    const current = await this.source.currentEventId();
    if (current <= this.position) return;
    const { mostAhead = MOST_READ_AHEAD, reshape = (event: SourceEvent) => event } = this.options;
    const read = async (): Promise<void> => {
      while (this.position < current) {
        if (this.weightAhead() >= mostAhead) {
          this.logEnd = greatest(this.logEnd, current);
          return;
        }
        const page = await this.source.eventsAfter(this.position);
        const entries = this.lastEventIds.size;
        this.record(page.length > 0 ? page.map(reshape) : [{ id: current, time: 0, body: { kind: "Expired" } }]);
        this.pages.push({ through: this.position, weight: Math.max(page.length, this.lastEventIds.size - entries) });
      }
    };
    this.reading = this.reading.then(read, read);
    await this.reading;
  }

  /** Runs `work`, which may ask about events after the stream's present position however far that moves on. */
  async keptDuring<Result>(work: () => Promise<Result>): Promise<Result> {
    const hold = { eventId: this.streamPosition };
    this.holds.add(hold);
    try {
      return await work();
    } finally {
      this.holds.delete(hold);
    }
  }

  streamPassed(eventId: bigint): void {
    this.streamPosition = eventId;
    this.pages = this.pages.filter(({ through }) => through > eventId);
    if (this.lastEventIds.size < this.pruneAt && this.additions.size === 0) return;
    const oldest = [...this.holds].reduce((least, hold) => (hold.eventId < least ? hold.eventId : least), eventId);
    for (const [key, all] of this.additions) {
      // The alters that follow an insert still ask about it.
      const kept = all.filter(
        ({ id }, index) => id > oldest || (index >= all.length - 2 && id + RECENT_EVENTS > oldest),
      );
      if (kept.length > 0) this.additions.set(key, kept);
      else this.additions.delete(key);
    }
    if (this.lastEventIds.size < this.pruneAt) return;
    for (const [key, id] of this.lastEventIds) if (id <= oldest) this.lastEventIds.delete(key);
    this.pruneAt = Math.max(SMALLEST_PRUNE, this.lastEventIds.size * 2);
  }

  /** Whether a create, drop or rename hit the name or its database. */
  replacedAfter(eventId: bigint, name: Name): boolean {
    const keys = [ANY_NAME, entryKey("replaced", name), entryKey("replaced", databaseName(name.database))];
    return this.isBehind || keys.some((key) => this.isAfter(eventId, key));
  }

  /** Whether that partition, or with no name given any partition, was dropped or renamed. */
  partitionReplacedAfter(eventId: bigint, name: Name, partition?: string): boolean {
    return this.lastReplacementOf(name, partition) > eventId;
  }

  /** The last event that is known to have done that. */
  lastReplacementOf(name: Name, partition?: string): bigint {
    const key = entryKey("partition-replaced", name, partition === undefined ? "" : `/${partition}`);
    return this.lastEventIds.get(key) ?? 0n;
  }

  /** Whether that partition of a table without transactions was added, or got its name. */
  partitionMadeAfter(eventId: bigint, name: Name, partition: string): boolean {
    return this.isAfter(eventId, entryKey("made", name, partition));
  }

  /** Of a database. */
  droppedAfter(eventId: bigint, name: Name): boolean {
    return this.isAfter(eventId, entryKey("dropped", name));
  }

  /** Whether the table's definition or its partitions changed. */
  alteredAfter(eventId: bigint, name: Name): boolean {
    return this.isAfter(eventId, entryKey("altered", name));
  }

  listedAfter(eventId: bigint, name: Name, partition: string): boolean {
    return this.isAfter(eventId, entryKey("listed", name, `/${partition}`));
  }

  /** The last event that is known to have changed the files of that directory. */
  lastWriteTo(name: Name, partition: string): bigint {
    const listed = this.lastEventIds.get(entryKey("listed", name, `/${partition}`)) ?? 0n;
    return greatest(listed, this.additionsTo(name, partition).at(-1)?.id ?? 0n);
  }

  /** The recent inserts into a large directory. */
  additionsTo(name: Name, partition: string): (Addition & { id: bigint })[] {
    return this.additions.get(entryKey("added", name, partition)) ?? [];
  }

  /** The files that the stream brings to that directory without listing it. */
  addedAfter(eventId: bigint, name: Name, partition: string): string[] {
    return this.additionsTo(name, partition).flatMap(({ id, names }) => (id > eventId ? names : []));
  }

  /** Whether the stream reads its constraints or functions again. */
  detailedAfter(eventId: bigint, name: Name): boolean {
    return this.isAfter(eventId, entryKey("detailed", name));
  }

  allocatedAfter(eventId: bigint, name: Name, writeId: bigint): boolean {
    return this.isAfter(eventId, entryKey("allocated", name, String(writeId)));
  }

  compactedAfter(eventId: bigint, name: Name): boolean {
    return this.isAfter(eventId, entryKey("compacted", name));
  }

  private weightAhead(): number {
    return this.pages.reduce((sum, { weight }) => sum + weight, 0);
  }

  private isAfter(eventId: bigint, key: string): boolean {
    return (this.lastEventIds.get(key) ?? 0n) > eventId;
  }
}
