// Takes a table to another place by following its metadata. Replicating, comparing and restoring each give a destination.
// Sizes flow upwards, so delete files come before their manifests, and those before their lists.

import pLimit from "p-limit";
import type { Rewriting } from "../../bus/messages/copy.ts";
import { mapConcurrently } from "../../support/async/concurrency.ts";
import { REWRITES, saysTheSame, unchanged } from "./deletes.ts";
import { AvroFile } from "./files/avro-file.ts";
import { ManifestEntry, manifestIn, type PathMap } from "./files/manifests.ts";
import { Metadata, type Snapshot } from "./files/metadata.ts";
import type { Names } from "./names.ts";
import { asPathInFile, naming, type Reader } from "./reader.ts";

const LISTS_AT_ONCE = 16;
const MANIFESTS_AT_ONCE = 4;
const ENTRIES_AT_ONCE = 8;
const DELETE_FILES_AT_ONCE = 2;
const FILES_PER_COPY = 5_000;

/** A file that is copied as it is. */
export interface PlainFile {
  uri: string;
  place: string;
  /** As the table records it. */
  length?: number;
}

export interface RewrittenFile {
  /** The original's. */
  uri: string;
  place: string;
  bytes: Buffer;
  /** Whether a file that is there says the same, though another version of a library may have compressed it. */
  isSame(held: Buffer): Promise<boolean>;
}

export interface DeleteFile extends Pick<RewrittenFile, "uri" | "place"> {
  kind: Rewriting["kind"];
}

export interface Destination {
  names: Names;
  renames: Map<string, string>;
  placeOf(uri: string): Promise<string>;
  copy(files: PlainFile[]): Promise<void>;
  /** Gives the length that the file has there. */
  put(file: RewrittenFile): Promise<number>;
  /** The same, if it has the file rewritten elsewhere. */
  putDeletes?(file: DeleteFile): Promise<number>;
}

/** An earlier state that the destination has whole. Only what is new since then is read. */
export interface Held {
  reader: Reader;
  metadata: Metadata;
}

const repack = (bytes: Buffer): Promise<Buffer> => new AvroFile(bytes).rewrite(async () => {});

class Carrier {
  /** Of rewritten manifests and delete files, by their paths in the copy. */
  private readonly lengths = new Map<string, Promise<number>>();
  /** By the originals' paths. Each snapshot's list names most of the manifests again. */
  private readonly rewrittenPaths = new Map<string, Promise<string>>();
  /** Most manifests have few files, so those of many share a transfer. */
  private readonly gathered: PlainFile[] = [];
  private readonly copying = new Set<string>();
  private readonly deleteSlots = pLimit(DELETE_FILES_AT_ONCE);

  constructor(
    private readonly source: Reader,
    private readonly destination: Destination,
    private readonly held: Held | undefined,
  ) {}

  async carry(pointer: string): Promise<Metadata> {
    const { destination, held, source } = this;
    const metadata = await source.metadata(pointer);
    const heldPaths = new Set([
      ...(held?.metadata.snapshots.map(({ list }) => list) ?? []),
      ...(held?.metadata.statistics ?? []),
    ]);
    const [added, kept]: [Snapshot[], Set<string>] = [[], new Set()];
    for (const snapshot of metadata.snapshots) {
      if (snapshot.list && heldPaths.has(await this.mapRewritten(snapshot.list))) kept.add(snapshot.id);
      else added.push(snapshot);
    }
    await this.learnLengths(added, kept);
    const manifests = await this.findManifests(added, new Set(metadata.snapshots.map(({ id }) => id)));
    await mapConcurrently([...manifests], MANIFESTS_AT_ONCE, async ([path, needsAll]) => {
      const length = await this.carryManifest(path, needsAll);
      this.lengths.set(await this.mapRewritten(path), Promise.resolve(length));
    });
    for (const path of metadata.statistics) {
      const file = await this.plainFile({ path });
      if (!heldPaths.has(asPathInFile(file.place))) this.gathered.push(file);
    }
    await mapConcurrently(
      [() => this.copyGathered(), ...added.flatMap(({ list }) => (list ? () => this.carryList(list) : []))],
      LISTS_AT_ONCE,
      (step) => step(),
    );

    const changes = { mapPath: this.mapPath, mapRewritten: this.mapRewritten, renames: destination.renames };
    const none = { mapPath: unchanged, mapRewritten: unchanged, renames: new Map() };
    const bytes = await naming(pointer, () => metadata.rewrite(changes));
    await this.put(pointer, bytes, (other) => new Metadata(other).rewrite(none));
    return metadata;
  }

  private placeOf(path: string): Promise<string> {
    return this.destination.placeOf(this.source.uriOf(path));
  }

  private readonly mapPath: PathMap = async (path) => asPathInFile(await this.placeOf(path));

  private readonly mapRewritten: PathMap = (path) => {
    const mapped =
      this.rewrittenPaths.get(path) ?? this.mapPath(path).then((one) => this.destination.names.rewritten(one));
    this.rewrittenPaths.set(path, mapped);
    return mapped;
  };

  /** A new snapshot has most of its manifests from its parent. */
  private async learnLengths(added: Snapshot[], kept: Set<string>): Promise<void> {
    const parents = new Set(added.flatMap(({ parentId = "" }) => (kept.has(parentId) ? parentId : [])));
    for (const parent of this.held?.metadata.snapshots.filter(({ id }) => parents.has(id)) ?? []) {
      for (const { path, length } of (await this.held?.reader.manifestsOf(parent)) ?? [])
        if (length !== undefined) this.lengths.set(path, Promise.resolve(length));
    }
  }

  /**
   * Those that are new, each with whether the files that it only took over must be looked for too. Those were in the
   * snapshot's parent, so they come with that unless it has expired.
   */
  private async findManifests(added: Snapshot[], present: Set<string>): Promise<Map<string, boolean>> {
    const manifests = new Map<string, boolean>();
    await mapConcurrently(added, LISTS_AT_ONCE, async (snapshot) => {
      const isFirst = !present.has(snapshot.parentId ?? "");
      for (const { path } of await this.source.manifestsOf(snapshot)) {
        if (manifests.has(path) || !this.lengths.has(await this.mapRewritten(path)))
          manifests.set(path, isFirst || manifests.get(path) === true);
      }
    });
    return manifests;
  }

  private async carryList(path: string): Promise<void> {
    const bytes = await this.source.open(path, (original) =>
      new AvroFile(original).rewrite(async (records) => {
        for (const record of records) {
          const place = await this.mapRewritten(manifestIn(record).path);
          record.set("manifest_path", place);
          record.set("manifest_length", (await this.lengths.get(place)) ?? null);
        }
      }),
    );
    await this.put(path, bytes, repack);
  }

  private async carryManifest(path: string, needsAll: boolean): Promise<number> {
    const move = async (entry: ManifestEntry): Promise<void> => {
      if (entry.kind !== "plain") return this.moveDeletes(entry, entry.kind);
      const file = await this.plainFile(entry);
      if (entry.status === "added" || (entry.status === "existing" && needsAll)) this.gathered.push(file);
      await entry.moveTo(asPathInFile(file.place), entry.length, this.mapPath);
    };
    const bytes = await this.source.open(path, (original) =>
      new AvroFile(original).rewrite(async (records) => {
        await mapConcurrently(records, ENTRIES_AT_ONCE, (record) => move(new ManifestEntry(record)));
        if (this.gathered.length >= FILES_PER_COPY) await this.copyGathered();
        await this.source.giveWay();
      }),
    );
    return this.put(path, bytes, repack);
  }

  /** One that was deleted keeps the length that it had, since it may be gone, and no snapshot reads it by this entry. */
  private async moveDeletes(entry: ManifestEntry, kind: DeleteFile["kind"]): Promise<void> {
    const { destination, lengths, source } = this;
    const place = destination.names.rewritten(await this.placeOf(entry.path), kind === "positions");
    const path = asPathInFile(place);
    if (entry.status === "deleted") return entry.moveTo(path, entry.length, this.mapPath);
    const rewrite = REWRITES[kind];
    const carry = async (): Promise<number> => {
      const bytes = await this.source.open(entry.path, (original) => rewrite(original, this.mapPath));
      return this.put(entry.path, bytes, (other) => rewrite(other, unchanged), place);
    };
    const length =
      lengths.get(path) ??
      destination.putDeletes?.({ kind, uri: source.uriOf(entry.path), place }) ??
      this.deleteSlots(carry);
    lengths.set(path, length);
    await entry.moveTo(path, await length, this.mapPath);
  }

  private async plainFile({ path, length }: { path: string; length?: number }): Promise<PlainFile> {
    const uri = this.source.uriOf(path);
    return { uri, place: await this.destination.placeOf(uri), length };
  }

  /** Two manifests may have one file. */
  private async copyGathered(): Promise<void> {
    const { copying, gathered } = this;
    const own = gathered.splice(0).filter(({ place }) => copying.size < copying.add(place).size);
    if (own.length > 0) await this.destination.copy(own);
    for (const { place } of own) copying.delete(place);
  }

  private async put(
    path: string,
    bytes: Buffer,
    again: (bytes: Buffer) => Promise<Buffer>,
    place?: string,
  ): Promise<number> {
    const isSame = (held: Buffer): Promise<boolean> => saysTheSame(bytes, held, again);
    const to = place ?? this.destination.names.rewritten(await this.placeOf(path));
    return this.destination.put({ uri: this.source.uriOf(path), place: to, bytes, isSame });
  }
}

/** Gives the original's metadata. Until the new pointer is set, no reader sees any of the files. */
export function carry(source: Reader, pointer: string, destination: Destination, held?: Held): Promise<Metadata> {
  return new Carrier(source, destination, held).carry(pointer);
}
