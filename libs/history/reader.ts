// Entries are first written to the log, in the order of time. Every so often they are filed: by name, so that one
// table can be read alone, and those about places in a batch. A view reads both as one.

import { greatest } from "../model/ids.ts";
import { nameFromKey } from "../model/names.ts";
import { listEntriesIfAny } from "../storage/manifests.ts";
import type { Storage } from "../storage/storage.ts";
import { STORAGE_CALLS_AT_ONCE } from "../support/async/budgets.ts";
import { mapConcurrently } from "../support/async/concurrency.ts";
import { SkepError } from "../support/errors/errors.ts";
import { joinUri } from "../support/uri.ts";
import { type AboutPlace, type Entry, type Era, isAboutPlace } from "./entries.ts";
import { Damaged, type HistoryFile, type Places, readFile } from "./files.ts";

const MAX_READINGS = 8;
const SEGMENT = /^(\d{9}-[a-z0-9]+)-(\d{9})$/;
const FILED = /^(\d{9})(-[a-z0-9]+)?$/;

export interface Batch {
  number: number;
  lastAt: number;
  /** The latest position in it. */
  through: bigint;
  /** In the files that its removals keep. */
  bytes: number;
}

export interface Head {
  /** The last one that was filed. */
  batch: number;
  /** Those that have not expired, the oldest first. */
  batches: Batch[];
  /** For each recent writer, the last of its segments that was filed. */
  writers: Record<string, number>;
  /** Writers that lost a segment, so that their later ones do not count. */
  broken: string[];
  eras: Era[];
  /** What was removed up to this time, and recorded up to that position, has expired. */
  expiredAt: number;
  expiredThrough: bigint;
  /** When the size cap last made something expire early. */
  shortenedAt: number | null;
}

const NO_HEAD: Head = {
  batch: 0,
  batches: [],
  writers: {},
  broken: [],
  eras: [],
  expiredAt: 0,
  expiredThrough: 0n,
  shortenedAt: null,
};

export interface SegmentHeader {
  era: Era | null;
  at: number;
  /** Of its entries, before compression. */
  size: number;
}

export interface Segment extends SegmentHeader {
  file: string;
  writer: string;
  number: number;
  byName: Map<string, Entry[]>;
  aboutPlaces: Entry<AboutPlace>[];
}

/** One file of a name's entries. A fold stands for all before it. */
export interface Filed {
  uri: string;
  batch: number;
  isFold: boolean;
  length: number;
}

export interface FiledHeader {
  name: string;
  /** The batch of the file before it. */
  previous: number | null;
}

/** Something was filed or has expired since the view was taken. */
class Outdated extends Error {}

function unlessDamaged(error: unknown): null {
  if (error instanceof Damaged) return null;
  throw error;
}

export function withEra(eras: Era[], era: Era | null): Era[] {
  if (era === null) return eras;
  const loaded = greatest(era.loaded, eras.find(({ number }) => number === era.number)?.loaded ?? 0n);
  const others = eras.filter(({ number }) => number !== era.number);
  return [...others, { ...era, loaded }].sort((one, other) => one.number - other.number);
}

/** The history as it stood at one time. */
export class View {
  readonly eras: Era[];

  constructor(
    private readonly storage: Storage,
    readonly places: Places,
    readonly head: Head,
    /** Those that are yet to be filed, in order. */
    readonly segments: Segment[],
    /** All the files in the log. */
    readonly logged: { file: string; writer: string; number: number }[],
    readonly broken: string[],
  ) {
    this.eras = segments.reduce((eras, { era }) => withEra(eras, era), head.eras);
  }

  /** The earliest time that can be restored. Null if nothing is recorded. */
  get earliest(): number | null {
    return this.eras[0] ? Math.max(this.eras[0].since, this.head.expiredAt) : null;
  }

  get keptBytes(): number {
    const removals = this.segments.flatMap(({ aboutPlaces }) => aboutPlaces.filter((one) => one.kind === "removal"));
    return [...this.head.batches, ...removals].reduce((sum, { bytes }) => sum + bytes, 0);
  }

  async filesOf(key: string): Promise<Filed[]> {
    const directory = this.places.entriesOf(key);
    return ((await listEntriesIfAny(this.storage, directory)) ?? []).flatMap(({ name, length }) => {
      const [, batch, fold] = FILED.exec(name) ?? [];
      if (batch === undefined) return [];
      const filed = { uri: joinUri(directory, name), batch: Number(batch), isFold: fold !== undefined, length };
      if (filed.batch > this.head.batch && filed.isFold) throw new Outdated();
      // A filing that is under way, or was interrupted, has written it.
      return filed.batch > this.head.batch ? [] : [filed];
    });
  }

  /** Where a file is lost, the name is behind until its next base. */
  async *entriesIn(key: string, files: Filed[]): AsyncIterable<Entry> {
    let [last, previous]: [Entry | undefined, number | undefined] = [undefined, undefined];
    const hole = (): Entry[] =>
      last ? [{ kind: "behind", after: 0n, name: key, era: last.era, at: last.at, order: `${last.order}+` }] : [];
    const lastFold = files.findLastIndex(({ isFold }) => isFold);
    for (const { uri, batch } of files.slice(Math.max(lastFold, 0))) {
      try {
        const file = await readFile<FiledHeader>(this.storage, uri);
        if (file === undefined) throw new Outdated();
        if (file.header.previous !== previous) yield* hole();
        for (last of file.entries()) yield last;
      } catch (error) {
        unlessDamaged(error);
        yield* hole();
      }
      previous = batch;
    }
  }

  /** A name's entries, in order. */
  async *entriesOf(key: string): AsyncIterable<Entry> {
    let order = "";
    const unfiled = this.segments.flatMap(({ byName }) => byName.get(key) ?? []);
    const filed = this.head.batch === 0 ? [] : this.entriesIn(key, await this.filesOf(key));
    for (const entries of [filed, unfiled]) {
      for await (const entry of entries) {
        // A write that got no answer, or an applier that has lost its lease, may deliver one late.
        if (entry.order <= order) continue;
        order = entry.order;
        yield entry;
      }
    }
  }

  /** The keys of the tables that have entries in a database; or, with null, of the databases that have some. */
  async namesIn(database: string | null, known: Set<string> = new Set()): Promise<string[]> {
    const { places, storage } = this;
    const isWanted = (key: string): boolean => {
      const name = nameFromKey(key);
      return !known.has(key) && (database === null ? name.table === null : name.database === database && !!name.table);
    };
    const parent = places.database(database ?? undefined);
    const skipped = new Set(
      [...known].filter((key) => database !== null || !key.includes(".")).map((key) => places.entriesOf(key)),
    );
    const directories = ((this.head.batch > 0 && (await listEntriesIfAny(storage, parent))) || [])
      .map(({ name }) => joinUri(parent, name, database === null ? "itself" : ""))
      .filter((directory) => !skipped.has(directory));
    // A long name is cut short in its directory's, so it is read from a file.
    const filed = await mapConcurrently(directories, STORAGE_CALLS_AT_ONCE, async (directory) => {
      const files = ((await listEntriesIfAny(storage, directory)) ?? []).filter(({ name }) => FILED.test(name));
      for (const { name } of files.toSorted((one, other) => one.length - other.length)) {
        const file = await readFile<FiledHeader>(storage, joinUri(directory, name)).catch(unlessDamaged);
        if (file === undefined) throw new Outdated();
        if (file) return [file.header.name];
      }
      return [];
    });
    const unfiled = this.segments.flatMap(({ byName }) => [...byName.keys()]);
    return [...new Set([...filed.flat(), ...unfiled])].filter(isWanted).sort();
  }

  /** Undefined if it has expired since the view was taken, or is damaged. */
  async readBatch(number: number): Promise<{ names: string[]; entries: Entry<AboutPlace>[] } | undefined> {
    try {
      const file = await readFile<{ names: string[] }>(this.storage, this.places.batch(number));
      return file && { names: file.header.names, entries: [...file.entries()].filter(isAboutPlace) };
    } catch (error) {
      return unlessDamaged(error) ?? undefined;
    }
  }

  async aboutPlaces(): Promise<Entry<AboutPlace>[]> {
    const filed = await mapConcurrently(this.head.batches, STORAGE_CALLS_AT_ONCE, ({ number }) =>
      this.readBatch(number),
    );
    return [...filed.flatMap((batch) => batch?.entries ?? []), ...this.segments.flatMap((one) => one.aboutPlaces)];
  }
}

function segmentOf(logged: View["logged"][number], file: HistoryFile<SegmentHeader>): Segment {
  const segment: Segment = { ...logged, ...file.header, byName: new Map(), aboutPlaces: [] };
  for (const entry of file.entries()) {
    if (isAboutPlace(entry)) segment.aboutPlaces.push(entry);
    else if (!segment.byName.get(entry.name)?.push(entry)) segment.byName.set(entry.name, [entry]);
  }
  return segment;
}

export class HistoryReader {
  /** A segment never changes once it is whole. */
  private segments = new Map<string, Segment>();

  constructor(
    private readonly storage: Storage,
    readonly places: Places,
  ) {}

  /** Runs `work` again with a new view if the files change under it. It begins with `view`, if that is given. */
  async read<Result>(work: (view: View) => Promise<Result>, view?: View): Promise<Result> {
    for (let readings = 1; readings <= MAX_READINGS; readings++) {
      try {
        return await work((readings === 1 && view) || (await this.takeView()));
      } catch (error) {
        if (!(error instanceof Outdated)) throw error;
      }
    }
    throw new SkepError(`The history in ${this.places.home} changed each time that it was read.`, "Try again.");
  }

  view(): Promise<View> {
    return this.read(async (view) => view);
  }

  private async takeView(): Promise<View> {
    const { places, storage } = this;
    // The log first, since a segment is removed only after the head says that it is filed.
    const logged = ((await listEntriesIfAny(storage, places.log)) ?? []).flatMap(({ name }) => {
      const [, writer, number] = SEGMENT.exec(name) ?? [];
      return writer ? [{ file: name, writer, number: Number(number) }] : [];
    });
    const head = (await readFile<Head>(storage, places.head).catch(unlessDamaged))?.header ?? NO_HEAD;
    const unfiled = logged.filter(({ writer, number }) => number > (head.writers[writer] ?? 0));
    const read = await mapConcurrently(unfiled, STORAGE_CALLS_AT_ONCE, async (one) => {
      try {
        const known = this.segments.get(one.file);
        if (known) return [known];
        const file = await readFile<SegmentHeader>(storage, joinUri(places.log, one.file));
        if (file === undefined) throw new Outdated();
        return [segmentOf(one, file)];
      } catch (error) {
        return unlessDamaged(error) ?? [];
      }
    });
    this.segments = new Map(read.flat().map((segment) => [segment.file, segment]));

    // A writer's last segment may be half written. One that is missing before that is a hole.
    const [last, broken] = [new Map(Object.entries(head.writers)), new Set(head.broken)];
    const segments = read.flat().map((segment) => {
      const { writer, number } = segment;
      if (number !== (last.get(writer) ?? 0) + 1) broken.add(writer);
      last.set(writer, number);
      return broken.has(writer) ? { ...segment, era: null, byName: new Map() } : segment;
    });
    return new View(storage, places, head, segments, logged, [...broken]);
  }
}
