// A recorded file may be in its place still, have moved with its directory, or have been moved to the history.

import { type FileEntry, selfIn } from "../model/manifest.ts";
import { filesOf } from "../model/packed.ts";
import { fileEntryOf, listHeld } from "../storage/manifests.ts";
import type { Storage } from "../storage/storage.ts";
import { STORAGE_CALLS_AT_ONCE } from "../support/async/budgets.ts";
import { mapConcurrently } from "../support/async/concurrency.ts";
import { hasFault } from "../support/errors/storage-error.ts";
import { extended } from "../support/extended.ts";
import { joinUri, lastSegmentOf, normalizeUri, parentOf, pathBelow, upFrom } from "../support/uri.ts";
import type { AboutPlace, Entry, Listing, Move, RecordedFile, Removal, Retiming } from "./entries.ts";
import type { Places } from "./files.ts";
import { MovedRoots } from "./moved-roots.ts";

const MAX_LISTINGS = 5;

type Relocation = Entry<Removal | Move>;

/** A file as it lies now. `path` is still the one below its directory. */
export type FoundFile = FileEntry & { uri: string };

const byOrder = (one: Relocation, other: Relocation): number => (one.order < other.order ? -1 : 1);

export class Finder {
  /** By directory: what was done to it, and what was done below it. */
  private readonly at = new Map<string, Relocation[]>();
  private readonly below = new Map<string, Relocation[]>();

  /** By file. */
  private readonly retimings = new Map<string, Retiming[]>();
  private readonly movedRoots: MovedRoots;

  constructor(
    private readonly storage: Storage,
    private readonly places: Places,
    entries: Entry<AboutPlace>[],
  ) {
    this.movedRoots = new MovedRoots(entries);
    const index = (map: Map<string, Relocation[]>, uri: string, entry: Relocation): void => {
      const known = map.get(uri);
      if (known === undefined) map.set(uri, [entry]);
      else if (known.at(-1) !== entry) known.push(entry);
    };
    for (const entry of entries) {
      if (entry.kind === "retiming") {
        this.retimings.set(entry.uri, [...(this.retimings.get(entry.uri) ?? []), entry]);
        continue;
      }
      for (const directory of entry.kind === "move" ? [entry.from] : entry.directories) {
        const [own = "", ...parents] = upFrom(normalizeUri(directory));
        index(this.at, own, entry);
        if (entry.kind === "removal") for (const parent of parents) index(this.below, parent, entry);
      }
    }
  }

  /** Those of the files that can be found with their recorded length and time, by path. `since` is their last entry. */
  async find(listing: Listing, files: RecordedFile[], since: string): Promise<Map<string, FoundFile>> {
    const wanted = new Map(files.map((file) => [file.path, file]));
    const found = new Map<string, FoundFile>();
    if (wanted.size === 0) return found;
    const { directories, kept, suspect } = this.candidates(normalizeUri(listing.directory), since);
    // Files of two partitions can have one name, length and time, and either partition may be renamed to the other.
    const own = (await this.follow(listing.directory, since)).places.filter((place) => !suspect.includes(place));
    for (const place of new Set([...own, ...directories, ...kept, ...suspect])) {
      const similar = (await this.list(place, listing.only)).filter(
        (one) => wanted.get(one.path)?.length === one.length,
      );
      await mapConcurrently(similar, STORAGE_CALLS_AT_ONCE, async (file) => {
        const recorded = wanted.get(file.path);
        if (!recorded || !(await this.isSame(this.timesOf(recorded, directories), file))) return;
        found.set(file.path, file);
        wanted.delete(file.path);
      });
      if (wanted.size === 0) break;
    }
    return found;
  }

  /** For a file whose name is never used again. */
  async locate(uri: string, since: string, length?: number): Promise<FoundFile | undefined> {
    const { directories, kept, suspect } = this.candidates(parentOf(uri), since);
    for (const place of [...directories, ...kept, ...suspect]) {
      const [file] = await this.list(place, lastSegmentOf(uri));
      if (file && file.length === (length ?? file.length)) return file;
    }
    return undefined;
  }

  /**
   * Where parts of that very directory lie, as opposed to another that has since had its path. The last is the
   * directory itself, if it `isThere`. Nothing counts from the entry `until` on.
   */
  async follow(directory: string, since: string, until = "~"): Promise<{ places: string[]; isThere: boolean }> {
    const places: string[] = [];
    let [uri, after] = [normalizeUri(directory), since];
    for (let hasMoved = true; hasMoved; ) {
      hasMoved = false;
      for (const entry of this.around(uri).filter(({ order }) => order > after && order < until)) {
        if (entry.kind === "move") {
          [uri, after, hasMoved] = [joinUri(entry.to, pathBelow(entry.from, uri) ?? ""), entry.order, true];
          break;
        }
        const kept = this.keptPlacesOf(entry, uri);
        const isWhole = entry.isWhole && entry.directories.some((one) => pathBelow(one, uri) !== undefined);
        for (const place of kept) {
          places.push(place);
          if (isWhole && (await this.storage.status(place))) return { places, isThere: true };
        }
      }
    }
    return until === "~" ? { places: [...places, uri], isThere: true } : { places, isThere: false };
  }

  async list(place: string, only?: string): Promise<FoundFile[]> {
    const { storage } = this;
    if (only !== undefined) {
      const [uri, status] = [joinUri(place, only), await storage.status(joinUri(place, only))];
      return status?.kind === "file" ? [{ ...fileEntryOf(only, status), uri }] : [];
    }
    for (let listings = 1; ; listings++) {
      try {
        const files = await listHeld(storage, place);
        return selfIn(files)
          ? []
          : [...filesOf(files)].map((file) => extended(file, { uri: joinUri(place, file.path) }));
      } catch (error) {
        // A directory in it has gone meanwhile.
        if (!hasFault(error, "missing") || listings >= MAX_LISTINGS) throw error;
      }
    }
  }

  /** The one that was recorded, and those that the same content was given later. */
  private timesOf(recorded: RecordedFile, directories: string[]): Retiming["to"][] {
    if (this.retimings.size === 0) return [recorded];
    const retimings = directories.flatMap((one) => this.retimings.get(joinUri(one, recorded.path)) ?? []);
    const times = new Set<Retiming["to"]>([recorded]);
    for (const { modifiedAt } of times)
      for (const { length, from, to } of retimings)
        if (length === recorded.length && from === modifiedAt) times.add(to);
    return [...times];
  }

  private async isSame(times: Retiming["to"][], { uri, modifiedAt }: FoundFile): Promise<boolean> {
    const { storage } = this;
    const time = storage.traitsOf(uri).keepsTimes ? modifiedAt : await storage.givenTime(uri);
    const versions = times.filter((one) => one.modifiedAt === time).map(({ version }) => version);
    if (versions.length === 0 || versions.some((version) => !version)) return versions.length > 0;
    return versions.includes((await storage.givenVersion(uri)) ?? versions[0]);
  }

  private around(uri: string): Relocation[] {
    const all = [...upFrom(uri).flatMap((one) => this.at.get(one) ?? []), ...(this.below.get(uri) ?? [])];
    return [...new Set(all)].sort(byOrder);
  }

  private keptPlacesOf(removal: Entry<Removal>, uri: string): string[] {
    const path = pathBelow(removal.root, uri);
    if (path === undefined) return [];
    return this.movedRoots.of(removal).map((root) => joinUri(this.places.keptIn(root, removal.id), path));
  }

  /** The likeliest first. A move may have failed, and another table on the same directory may have been ahead. */
  private candidates(directory: string, since: string): Record<"directories" | "kept" | "suspect", string[]> {
    const directories = new Set([directory]);
    const kept: (Entry<Removal> & { uri: string })[] = [];
    for (const uri of directories) {
      for (const entry of this.around(uri)) {
        if (entry.kind === "removal")
          kept.push(...this.keptPlacesOf(entry, uri).map((one) => ({ ...entry, uri: one })));
        else if (entry.order > since) directories.add(joinUri(entry.to, pathBelow(entry.from, uri) ?? ""));
      }
    }
    const sound = kept.filter(({ isSuspect }) => !isSuspect).sort(byOrder);
    const ordered = [
      ...sound.filter(({ order }) => order > since),
      ...sound.filter(({ order }) => order <= since).reverse(),
    ];
    const suspect = kept.flatMap(({ isSuspect, uri }) => (isSuspect ? uri : []));
    return { directories: [...directories], kept: ordered.map(({ uri }) => uri), suspect };
  }
}
