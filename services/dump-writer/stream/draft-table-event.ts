import type { Change, Directory, PartitionImage } from "../../../libs/bus/messages/change.ts";
import { markDirty } from "../../../libs/bus/messages/change.ts";
import { formatOf } from "../../../libs/formats/formats.ts";
import type { BatchLister, Directories, Listing } from "../../../libs/formats/listing.ts";
import { sourceFormatOf } from "../../../libs/formats/source.ts";
import type { Draft, TableEvent } from "../../../libs/formats/source-format.ts";
import { isListedByPartition } from "../../../libs/model/commit-logs/logged-tables.ts";
import { greatest } from "../../../libs/model/ids.ts";
import { isMissingDirectory } from "../../../libs/model/manifest.ts";
import { nameOf } from "../../../libs/model/names.ts";
import { countOf, type Manifest } from "../../../libs/model/packed.ts";
import { isPartitionRename, partitionNameIn } from "../../../libs/model/partition-name.ts";
import type { Context } from "../context.ts";
import { listAdded } from "./list-added.ts";

/** More than this goes by resync, in parts, so that no change is huge. */
export const MAX_PARTITIONS_PER_EVENT = 5_000;
const MAX_FILES_PER_EVENT = 50_000;

export interface TableEventWork {
  eventId: bigint;
  time: number;
  body: TableEvent;
  /** The table's write ids that were open at the event. */
  openWriteIds: bigint[];
  /** Those to list. */
  directories: Directories;
  lister: BatchLister;
  signal: AbortSignal;
}

function changeFor(
  eventId: bigint,
  { body, directories: listed }: TableEventWork,
  filesOf: (partition: string) => Manifest | null,
  isPartial: boolean,
): Change[] {
  const { table } = body;
  if (body.kind === "CreateTable" || body.kind === "AlterTable") {
    return [{ kind: body.kind, eventId, table, files: filesOf("") }];
  }
  if (body.kind === "Insert") {
    const directories = [...listed].flatMap(([partition, location]): Directory[] => {
      const files = filesOf(partition);
      return files && location ? [{ partition, location, files, isPartial }] : [];
    });
    return directories.length > 0 ? [{ kind: "MirrorFiles", eventId, table, directories }] : [];
  }
  // A view and a shared table have no files to wait for. Those of a transactional table, or of one with a log, come with their commit.
  const { isMirrored, isShared } = formatOf(table);
  const unlisted =
    isShared || !isListedByPartition(table) || (body.kind === "AddPartitions" && !isMirrored) ? [] : null;
  const partitions = body.partitions.map(
    (partition): PartitionImage => ({ partition, files: filesOf(partitionNameIn(table, partition)) ?? unlisted }),
  );
  const [image] = partitions;
  if (image === undefined) return [];
  if (body.kind === "AlterPartitions" && isPartitionRename(body.before, image.partition)) {
    return [{ kind: "RenamePartition", eventId, table, before: body.before, image }];
  }
  return [{ kind: "PutPartitions", eventId, table, partitions }];
}

/** Attaches the files to an event on one table. */
export async function draftTableEvent(context: Context, work: TableEventWork): Promise<Draft> {
  const { history } = context;
  const { eventId, body } = work;
  const name = nameOf(body.table);
  const dirty = (reason: string): Change[] => [markDirty(eventId, name, reason)];

  if ("partitions" in body && body.partitions.length > MAX_PARTITIONS_PER_EVENT) {
    return () => dirty(`One event changed more than ${MAX_PARTITIONS_PER_EVENT} partitions.`);
  }
  if (
    body.kind === "Insert" &&
    formatOf(body.table).isMirrored &&
    isListedByPartition(body.table) &&
    work.directories.size === 0
  ) {
    return () => dirty("An insert did not say which partition it wrote.");
  }

  const inspection = await sourceFormatOf(body.table).inspectEvent?.(context, eventId, body, work.openWriteIds);
  const [only] = work.directories.size === 1 ? work.directories.keys() : [];
  const added = only === undefined ? undefined : await listAdded(context, work, only);
  if (!added) for (const partition of work.directories.keys()) history.noteListed(eventId, name, partition);
  const listings: Map<string, Listing> = added
    ? new Map(added.length > 0 ? [[only ?? "", { files: added }]] : [])
    : await work.lister.list(body.table, work.directories, work.signal);
  return () => {
    const doubt = inspection?.();
    if (doubt) return dirty(doubt);
    if (listings.size > 0 && history.replacedAfter(eventId, name)) {
      return dirty("It was dropped or renamed before its files were listed.");
    }
    // The later drop removes such a partition, and the later rename lists it again.
    const counted = new Map([...listings].filter(([at]) => !history.partitionReplacedAfter(eventId, name, at)));
    const problem = [...counted.values()].find((listing) => listing.files === null)?.problem;
    if (problem !== undefined) return dirty(problem);
    // It may have been moved by a rename that has yet to be logged.
    if ([...counted.values()].some(({ files }) => files && isMissingDirectory(files)))
      return dirty("One of its directories is missing on the source.");
    if ([...counted.values()].reduce((sum, { files }) => sum + countOf(files ?? []), 0) > MAX_FILES_PER_EVENT) {
      return dirty(`One event came with more than ${MAX_FILES_PER_EVENT} files.`);
    }
    const changes = changeFor(eventId, work, (partition) => counted.get(partition)?.files ?? null, added !== undefined);
    if (counted.size === listings.size) return changes;
    // The replica never has what such a partition held until then, so the history must not offer those moments.
    const seenThrough = [...listings.keys()].reduce((id, at) => greatest(id, history.lastReplacementOf(name, at)), 0n);
    const [change = { kind: "MirrorFiles", eventId, table: body.table, directories: [] } satisfies Change] = changes;
    return [{ ...change, seenThrough }];
  };
}
