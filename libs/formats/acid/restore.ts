// A restored table gets only the directories of writes that had committed, so all its write ids can be valid. Where the
// target has compacted one away, its change-management root may have the files, or the compaction's output will do.

import { createHash } from "node:crypto";
import { KEYS } from "../../catalog/hive/settings.ts";
import type { Metastore } from "../../catalog/metastore.ts";
import type { Listing, RecordedFile } from "../../history/entries.ts";
import { filesIn } from "../../history/facts.ts";
import type { FoundFile } from "../../history/finder.ts";
import { greatest, least } from "../../model/ids.ts";
import { qualified } from "../../model/locations.ts";
import { firstSegmentOf, isEmptyBaseMarker, isHiddenName } from "../../model/manifest.ts";
import { keyOf } from "../../model/names.ts";
import type { TableName } from "../../model/objects.ts";
import { fileEntryOf } from "../../storage/manifests.ts";
import { once } from "../../support/async/once.ts";
import { SkepError } from "../../support/errors/errors.ts";
import { joinUri, lastSegmentOf } from "../../support/uri.ts";
import type { Found, RestoreFormat, Search } from "../restore-format.ts";
import {
  type AcidDirectory,
  acidDirectoriesIn,
  hasCommitted,
  isOriginal,
  isWrittenBy,
  parseAcidDirectory,
  pathOnTarget,
} from "./directories.ts";

const MAX_SEEDS = 2;
/** Hive names a file with its checksum's 28 bytes, which HDFS pads with zeros. */
const CHECKSUM_DIGITS = 56;

/** Leaves out what an overwrite has made obsolete. */
function currentAmong(files: RecordedFile[]): RecordedFile[] {
  const directories = acidDirectoriesIn(new Set(files.map(({ path }) => firstSegmentOf(path))));
  const base = greatest(-1n, ...directories.flatMap(({ kind, highest }) => (kind === "base" ? highest : [])));
  return files.filter(({ path }) => {
    const directory = parseAcidDirectory(firstSegmentOf(path));
    if (directory === undefined) return base < 0n;
    return directory.kind === "base" ? directory.highest === base : directory.highest > base;
  });
}

/** By partition: the write id up to which a compaction holds no write that came later than the moment. */
async function readBounds({ later, settled }: Search): Promise<(partition: string) => bigint> {
  const firstLater = new Map<string, bigint>();
  let known = settled;
  for await (const facts of later()) {
    for (const fact of facts) {
      if (fact.kind === "settled") known = greatest(known, fact.writeId);
      // Another partition may get its name, or its directory.
      if (fact.kind === "dropped")
        firstLater.set(fact.partition, least(known + 1n, firstLater.get(fact.partition) ?? known + 1n));
      if (fact.kind !== "files" || !fact.isAdded) continue;
      for (const { highest } of acidDirectoriesIn(filesIn(fact).map(({ path }) => firstSegmentOf(path))))
        firstLater.set(fact.partition, least(highest, firstLater.get(fact.partition) ?? highest));
    }
  }
  return (partition) => least(known, (firstLater.get(partition) ?? known + 1n) - 1n);
}

function holds(outer: AcidDirectory, name: string): boolean {
  const inner = parseAcidDirectory(name);
  if (inner === undefined) return outer.kind === "base" && isOriginal(name);
  if (outer.kind !== "base" && inner.kind === "base") return false;
  return outer.lowest <= inner.lowest && inner.highest <= outer.highest;
}

function search(parts: Search): (listing: Listing) => Promise<Found> {
  const { finder, since, storage, target, until } = parts;
  const bounds = once(() => readBounds(parts));
  const changeRoot = once(() => target.setting(KEYS.changeRoot));
  const marksCompactions = once(async () => (await target.abilities()).marksCompactions);

  /** That name holds the file's checksum, so it cannot be another's. */
  async function findRecycled(
    directory: string,
    { path, length, checksum }: RecordedFile,
  ): Promise<FoundFile | undefined> {
    const root = checksum && (await changeRoot());
    if (!root) return undefined;
    const uri = joinUri(
      qualified(root, directory),
      `${lastSegmentOf(joinUri(directory, path))}_${checksum.slice(0, CHECKSUM_DIGITS)}`,
    );
    const status = await storage.status(uri);
    return status?.length === length ? { ...fileEntryOf(path, status), uri } : undefined;
  }

  /** The outputs of the target's compactions that hold nothing later than the moment, the narrowest first. */
  async function findCompacted({
    directory,
    partition,
  }: Listing): Promise<{ own: AcidDirectory; files: FoundFile[] }[]> {
    const bound = (await bounds())(partition);
    const all = new Map<string, { own: AcidDirectory; files: FoundFile[] }>();
    for (const place of (await finder.follow(directory, since, until)).places) {
      const earlier = new Set(all.keys());
      for (const file of await finder.list(place)) {
        const own = parseAcidDirectory(firstSegmentOf(file.path));
        if (!own || own.highest > bound || earlier.has(own.name)) continue;
        if (!all.get(own.name)?.files.push(file)) all.set(own.name, { own, files: [file] });
      }
    }
    // Read after the listing: a compaction whose inputs were gone from that has committed by now.
    const [transactions, hasSuffixes] = [await target.transactions(), await marksCompactions()];
    const isCompacted = (own: AcidDirectory): boolean =>
      own.compactor === undefined
        ? !hasSuffixes && (own.kind === "base" || !isWrittenBy(own, own.highest))
        : hasCommitted(transactions, own.compactor);
    return [...all.values()]
      .filter(({ own }) => isCompacted(own))
      .sort(({ own: one }, { own: other }) => Number(one.highest - other.highest || other.lowest - one.lowest));
  }

  return async (listing) => {
    const recorded = currentAmong(filesIn(listing));
    const found = await finder.find(listing, recorded, since);
    for (const file of recorded.filter(({ path }) => !found.has(path))) {
      const made = isEmptyBaseMarker(file) ? { ...fileEntryOf(file.path, file), uri: listing.directory } : undefined;
      const other = made ?? (await findRecycled(listing.directory, file));
      if (other) found.set(file.path, other);
    }
    let files = [...found.values()];
    // Readers pass over the others, and Hive's change management keeps only some of those.
    const isNeeded = ({ path }: RecordedFile): boolean =>
      !path.split("/").some(isHiddenName) ||
      (path.startsWith("base_") && !files.some((one) => firstSegmentOf(one.path) === firstSegmentOf(path)));
    const missing = recorded.filter((file) => !found.has(file.path) && isNeeded(file));
    const compacted = missing.length > 0 ? await findCompacted(listing) : [];
    const chosen = new Set<AcidDirectory>();
    for (const { path } of missing) {
      const holder = compacted.find(({ own }) => holds(own, firstSegmentOf(path)));
      if (holder === undefined) return { files: [], lost: path };
      chosen.add(holder.own);
    }
    // A minor compaction writes a delta and a delete delta, which go together.
    const isWider = (one: AcidDirectory, other: AcidDirectory): boolean =>
      holds(one, other.name) && !holds(other, one.name);
    const widest = [...chosen].filter((one) => ![...chosen].some((other) => isWider(other, one)));
    const isTwin = (one: AcidDirectory, other: AcidDirectory): boolean =>
      one.lowest === other.lowest && one.highest === other.highest && one.compactor === other.compactor;
    const taken = compacted.filter(({ own }) => widest.some((one) => isTwin(one, own)));
    files = files.filter(({ path }) => !widest.some((own) => holds(own, firstSegmentOf(path))));
    files = files.concat(taken.flatMap((one) => one.files));
    return {
      files: files.map((file) => ({ ...file, path: pathOnTarget(file.path) })),
      unrecorded: taken.flatMap(({ files: [first] }) =>
        first ? first.uri.slice(0, -first.path.length) + firstSegmentOf(first.path) : [],
      ),
    };
  };
}

/** Makes every write id in those directories valid. The same transaction is found again after an interruption. */
async function prepare(metastore: Metastore, name: TableName, topNames: Set<string>): Promise<void> {
  const writeId = acidDirectoriesIn(topNames).reduce((highest, one) => greatest(highest, one.highest), 0n);
  const digest = createHash("sha256").update(keyOf(name)).digest("hex").slice(0, 16);
  const replay = { scope: `${name.database.slice(0, 80)}.skep-restore:${digest}`, sourceTransaction: writeId };
  for (let seeds = 0; ; seeds++) {
    const { highest, open, aborted } = await metastore.writeIds(name);
    const allocated = await metastore.highestAllocatedWriteId(name);
    if (highest >= writeId && highest === allocated && open.length + aborted.length === 0) return;
    if (seeds >= MAX_SEEDS) {
      throw new SkepError(
        `The metastore still has write ids of an earlier table named ${keyOf(name)}.`,
        "Give the restored table another name.",
      );
    }
    await metastore.openReplay(replay, { user: "skep-restore", host: digest });
    if (allocated !== writeId) await metastore.allocateWriteId(replay, name, writeId);
    await metastore.commitReplay(replay, []);
  }
}

export const acidRestore: RestoreFormat = { search, prepare };
