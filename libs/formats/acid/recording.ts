// The history has a transactional table's directories as the target names them, since that compacts by itself.

import type { Draft } from "../../history/draft.ts";
import type { RecordedFile } from "../../history/entries.ts";
import { withGivenTimes } from "../../history/listing.ts";
import { least } from "../../model/ids.ts";
import { type FileEntry, firstSegmentOf, isEmptyBaseMarker } from "../../model/manifest.ts";
import { nameOf } from "../../model/names.ts";
import type { Table } from "../../model/objects.ts";
import { listEntriesIfAny } from "../../storage/manifests.ts";
import { STORAGE_CALLS_AT_ONCE } from "../../support/async/budgets.ts";
import { mapConcurrently } from "../../support/async/concurrency.ts";
import { hasFault } from "../../support/errors/storage-error.ts";
import { joinUri } from "../../support/uri.ts";
import type { Keeping } from "../../transfer/remove.ts";
import type { CommittedWrite, Recording } from "../target-format.ts";
import { acidDirectoriesIn, hasCommitted, parseAcidDirectory } from "./directories.ts";
import { expandAcidEntries } from "./listing.ts";
import { dataIn, NO_TRANSACTIONS, viewOf } from "./write-coverage.ts";

const MAX_LISTINGS = 3;

/** Only HDFS has the checksums by which Hive names the files in its change-management root. */
export function isRecycled({ history, storage }: Keeping, replica: Table): boolean {
  const traits = history.log && replica.sd?.location ? storage.traitsOf(replica.sd.location) : undefined;
  return history.recycling.has(nameOf(replica).database) && traits?.hasChecksums === true && !traits.hasEtags;
}

async function withChecksums(
  parts: Keeping,
  replica: Table,
  directory: string,
  files: FileEntry[],
): Promise<(FileEntry & RecordedFile)[]> {
  if (!isRecycled(parts, replica)) return files;
  return mapConcurrently(files, STORAGE_CALLS_AT_ONCE, async (file) => {
    if (file.length === 0) return file;
    const checksum = await parts.storage.checksum(joinUri(directory, file.path), true);
    return { ...file, checksum: checksum?.value ?? "" };
  });
}

export const beginRecording: Recording = async (parts, draft, replica) => {
  const { storage, target } = parts;
  const ids = await target.writeIds(nameOf(replica));
  const [open, ...others] = ids.open;
  draft.add({ kind: "settled", writeId: open === undefined ? ids.highest : least(open, ...others) - 1n });
  const list = async (directory: string): Promise<FileEntry[]> => {
    const entries = (await listEntriesIfAny(storage, directory)) ?? [];
    const names = entries.map(({ name }) => name);
    // Read after the listing: a compaction whose inputs were gone from that has committed by now.
    const isCompacted = acidDirectoriesIn(names).some(({ compactor }) => compactor !== undefined);
    const transactions = isCompacted ? await target.transactions() : NO_TRANSACTIONS;
    // The target's housekeeping can hide its latest commits for a while.
    const { current } = viewOf(names, (id) => hasCommitted(ids, id) || id > ids.highest, transactions);
    const files = await expandAcidEntries(
      storage,
      directory,
      entries.filter(({ name }) => current.has(name)),
    );
    return withChecksums(parts, replica, directory, await withGivenTimes(storage, directory, files));
  };
  return async (directory) => {
    for (let listings = 1; ; listings++) {
      try {
        return await list(directory);
      } catch (error) {
        // The target's cleaner has removed a directory meanwhile.
        if (!hasFault(error, "missing") || listings >= MAX_LISTINGS) throw error;
      }
    }
  };
};

/** `files` are one directory's share of a commit, under their names on the target. */
export async function recordWrite(
  parts: Keeping,
  draft: Draft,
  { held }: CommittedWrite,
  { partition, to, files }: { partition: string; to: string; files: FileEntry[] },
): Promise<void> {
  const kinds = files.map(({ path }) => parseAcidDirectory(firstSegmentOf(path))?.kind);
  const hasRows = dataIn(files).some((file) => !isEmptyBaseMarker(file));
  const overwrite = hasRows ? "overwritten" : "truncated";
  const action = kinds.includes("base") ? overwrite : kinds.includes("delete_delta") ? "rows changed" : "written";
  draft.note(action, { partitions: [partition] });
  draft.list({ partition, directory: to, isAdded: true, files: await withChecksums(parts, held, to, files) });
}
