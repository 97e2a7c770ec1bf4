// A recorded file may be in its place still, have moved with its directory, or have been moved to the history.

import { type FileEntry, selfIn } from "../model/manifest.ts";
import { filesOf } from "../model/packed.ts";
import { fileEntryOf, listHeld } from "../storage/manifests.ts";
import type { Storage } from "../storage/storage.ts";
import { STORAGE_CALLS_AT_ONCE } from "../support/async/budgets.ts";
import { mapConcurrently } from "../support/async/concurrency.ts";
import { hasFault } from "../support/errors/storage-error.ts";
import { extended } from "../support/extended.ts";
import { joinUri, normalizeUri, parentOf, pathBelow } from "../support/uri.ts";
import type { Entry, Listing, Move, RecordedFile, Removal } from "./entries.ts";
import type { Places } from "./files.ts";

const MAX_LISTINGS = 5;

type AboutPlace = Entry<Removal | Move>;

/** A file as it lies now. `path` is still the one below its directory. */
export type FoundFile = FileEntry & { uri: string };

function upFrom(uri: string): string[] {
  const parent = parentOf(uri);
  return parent === uri ? [uri] : [uri, ...upFrom(parent)];
}

const byOrder = (one: AboutPlace, other: AboutPlace): number => (one.order < other.order ? -1 : 1);

export class Finder {
  /** By directory: what was done to it, and what was done below it. */
  private readonly at = new Map<string, AboutPlace[]>();
  private readonly below = new Map<string, AboutPlace[]>();

  constructor(
    private readonly storage: Storage,
    private readonly places: Places,
    entries: AboutPlace[],
  ) {
    const index = (map: Map<string, AboutPlace[]>, uri: string, entry: AboutPlace): void => {
      const known = map.get(uri);
      if (known === undefined) map.set(uri, [entry]);
      else if (known.at(-1) !== entry) known.push(entry);
    };
    for (const entry of entries) {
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
    for (const place of wanted.size > 0 ? this.candidates(normalizeUri(listing.directory), since) : []) {
      const similar = (await this.list(place, listing.only)).filter(
        (one) => wanted.get(one.path)?.length === one.length,
      );
      await mapConcurrently(similar, STORAGE_CALLS_AT_ONCE, async (file) => {
        const recorded = wanted.get(file.path);
        if (!recorded || !(await this.isSame(recorded, file))) return;
        found.set(file.path, file);
        wanted.delete(file.path);
      });
      if (wanted.size === 0) break;
    }
    return found;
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
        const kept = this.keptPlaceOf(entry, uri);
        places.push(...kept);
        const isWhole = entry.isWhole && entry.directories.some((one) => pathBelow(one, uri) !== undefined);
        if (isWhole && kept[0] && (await this.storage.status(kept[0]))) return { places, isThere: true };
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

  private async isSame(recorded: RecordedFile, { uri, modifiedAt }: FoundFile): Promise<boolean> {
    const { storage } = this;
    if ((storage.traitsOf(uri).keepsTimes ? modifiedAt : await storage.givenTime(uri)) !== recorded.modifiedAt)
      return false;
    return !recorded.version || ((await storage.givenVersion(uri)) ?? recorded.version) === recorded.version;
  }

  private around(uri: string): AboutPlace[] {
    const all = [...upFrom(uri).flatMap((one) => this.at.get(one) ?? []), ...(this.below.get(uri) ?? [])];
    return [...new Set(all)].sort(byOrder);
  }

  private keptPlaceOf({ root, id }: Removal, uri: string): string[] {
    const path = pathBelow(root, uri);
    return path === undefined ? [] : [joinUri(this.places.keptIn(root, id), path)];
  }

  /** The likeliest first. A move may have failed, and another table on the same directory may have been ahead. */
  private candidates(directory: string, since: string): string[] {
    const directories = new Set([directory]);
    const kept: (Entry<Removal> & { uri: string })[] = [];
    for (const uri of directories) {
      for (const entry of this.around(uri)) {
        if (entry.kind === "removal") kept.push(...this.keptPlaceOf(entry, uri).map((one) => ({ ...entry, uri: one })));
        else if (entry.order > since) directories.add(joinUri(entry.to, pathBelow(entry.from, uri) ?? ""));
      }
    }
    const sound = kept.filter(({ isSuspect }) => !isSuspect).sort(byOrder);
    const ordered = [
      ...sound.filter(({ order }) => order > since),
      ...sound.filter(({ order }) => order <= since).reverse(),
      ...kept.filter(({ isSuspect }) => isSuspect),
    ];
    return [...directories, ...ordered.map(({ uri }) => uri)];
  }
}
