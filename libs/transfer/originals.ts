// Finds, for a replica's directories and files, the permissions that they may have.

import { isTransient } from "../model/manifest.ts";
import { countOf, isPacked, type Manifest, Packer, partsFor } from "../model/packed.ts";
import { listEntriesIfAny, MAX_DIRECTORY_DEPTH, UNPACKED_FILES } from "../storage/manifests.ts";
import { behind, grantsMore, isClosed } from "../storage/permissions.ts";
import { TooManyFiles } from "../storage/requests.ts";
import type { Attributes, Entry, Storage } from "../storage/storage.ts";
import { Recent } from "../support/async/recent.ts";
import type { Clock } from "../support/clock/clock.ts";
import { hasFault } from "../support/errors/storage-error.ts";
import { extended } from "../support/extended.ts";
import { joinUri, parentOf } from "../support/uri.ts";

/** The directories above tables are shared by many. */
const REMEMBERED_MS = 2_000;

type Storages = Record<"source" | "target", Storage>;

/** A directory on the source, and its place on the target. */
export interface Counterparts {
  from: string;
  to: string;
  /** Only the file of this name in it counts. */
  only?: string;
}

function unlessMissing(error: unknown): undefined {
  if (hasFault(error, "missing")) return undefined;
  throw error;
}

export class Originals {
  private readonly above: Recent<Attributes | undefined>;

  constructor(
    private readonly storages: Storages,
    clock: Clock,
  ) {
    this.above = new Recent(clock, REMEMBERED_MS);
  }

  forget(): void {
    this.above.clear();
  }

  changed(uri: string): void {
    this.above.forget(uri);
  }

  /** Undefined if the source has none, has lost the directory, or does not answer. */
  async attributesFor(pair: Counterparts, isTop: boolean): Promise<Attributes | undefined> {
    try {
      const own = await this.storages.source.attributes(pair.from);
      return own && isTop ? await this.behindParents(own, pair) : own;
    } catch (error) {
      // Files that have been copied can be published though the source has died.
      return hasFault(error, "unavailable") ? undefined : unlessMissing(error);
    }
  }

  /** A closed directory above the original counts, unless one as closed lies as far above the copy. */
  async behindParents(own: Attributes, pair: Counterparts): Promise<Attributes> {
    const { source, target } = this.storages;
    let wanted = own;
    for (let { from, to } = pair; parentOf(from) !== from; ) {
      [from, to] = [parentOf(from), parentOf(to)];
      const parent = await this.above.get(from, () => source.attributes(from));
      if (parent === undefined || !isClosed(parent)) continue;
      const held = await this.above.get(to, () => target.attributes(to)).catch(unlessMissing);
      if (held === undefined || grantsMore(held, parent)) wanted = behind(parent, wanted);
    }
    return wanted;
  }
}

export interface FoundPair extends Counterparts {
  original: Entry;
  copy: Entry;
}

/** Finds the original whose permissions count for a name that only the target has. `depth` is 0 at the top. */
export type StandIn = (copy: Entry, originals: Entry[], depth: number) => Entry | undefined;

type Child = Entry & { path: string };

async function childrenOf(storage: Storage, uri: string): Promise<Manifest<Child>> {
  const toChild = (entry: Entry): Child => extended(entry, { path: entry.name });
  try {
    return (await listEntriesIfAny(storage, uri, UNPACKED_FILES))?.map(toChild) ?? [];
  } catch (error) {
    if (!(error instanceof TooManyFiles)) throw error;
  }
  const packer = new Packer<Child>();
  for await (const page of storage.listInPages(uri))
    for (const entry of page) if (!isTransient(entry.name)) packer.add(toChild(entry));
  return packer.finish();
}

/** What both sides have in and below a directory, a few thousand at a time. */
export async function* pairsBelow(
  storages: Storages,
  top: Counterparts,
  standIn: StandIn | undefined,
  depth = 0,
): AsyncIterable<FoundPair[]> {
  if (depth > MAX_DIRECTORY_DEPTH || !storages.source.traitsOf(top.from).hasPermissions) return;
  const list = async (storage: Storage, uri: string): Promise<Manifest<Child>> => {
    if (top.only === undefined) return childrenOf(storage, uri);
    const status = await storage.status(joinUri(uri, top.only));
    return status ? [{ ...status, name: top.only, path: top.only }] : [];
  };
  const held = await list(storages.target, top.to);
  const listed = countOf(held) > 0 ? await list(storages.source, top.from) : [];
  for (const part of partsFor(held, listed)) {
    const originals = part.of(listed);
    const byName = new Map(originals.map((entry) => [entry.name, entry]));
    const pairs = part.of(held).flatMap((copy): FoundPair[] => {
      const original = byName.get(copy.name) ?? standIn?.(copy, originals, depth);
      if (original?.kind !== copy.kind || copy.kind === "link") return [];
      return [{ from: joinUri(top.from, original.name), to: joinUri(top.to, copy.name), original, copy }];
    });
    yield pairs;
    for (const pair of pairs) if (pair.copy.kind === "directory") yield* pairsBelow(storages, pair, standIn, depth + 1);
    // Else a large directory whose permissions all match would never let anything else run.
    if (isPacked(held)) await storages.target.status(top.to);
  }
}
