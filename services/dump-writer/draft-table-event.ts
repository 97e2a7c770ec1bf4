import { mapConcurrently } from "../../libs/async/concurrency.ts";
import type { EventBody } from "../../libs/events/event.ts";
import type { Change, Directory, PartitionImage } from "../../libs/messages/change.ts";
import type { Table } from "../../libs/metastore/objects.ts";
import { isOriginal, parseAcidDirectory } from "../../libs/rules/acid-directories.ts";
import { directoriesToList, isPartitionRename, partitionNameIn } from "../../libs/rules/event-effects.ts";
import type { FileEntry } from "../../libs/rules/manifest.ts";
import { nameOf } from "../../libs/rules/names.ts";
import { isMirrored, isPartitioned, kindOf } from "../../libs/rules/table-kind.ts";
import { listEntriesIfAny } from "../../libs/storage/manifests.ts";
import { type Context, type Draft, LISTINGS_AT_ONCE, markDirty } from "./context.ts";
import type { BatchLister, Directories } from "./lister.ts";

/** More than this goes by snapshot, in parts, so that no change is huge. */
const MAX_PARTITIONS_PER_EVENT = 5_000;
const MAX_FILES_PER_EVENT = 50_000;

export type TableEvent = Extract<
  EventBody,
  { kind: "CreateTable" | "AlterTable" | "AddPartitions" | "AlterPartitions" | "Insert" }
>;

export interface TableEventWork {
  eventId: bigint;
  body: TableEvent;
  /** The table's write ids that were open at the event. */
  openWriteIds: bigint[];
  /** Those to list. */
  directories: Directories;
  lister: BatchLister;
  signal: AbortSignal;
}

function changeFor(eventId: bigint, body: TableEvent, filesOf: (partition: string) => FileEntry[] | null): Change[] {
  const { table } = body;
  if (body.kind === "CreateTable" || body.kind === "AlterTable") {
    return [{ kind: body.kind, eventId, table, files: filesOf("") }];
  }
  if (body.kind === "Insert") {
    const directories = [...directoriesToList(body)].flatMap(([partition, location]): Directory[] => {
      const files = filesOf(partition);
      return files && location ? [{ partition, location, files }] : [];
    });
    return directories.length > 0 ? [{ kind: "MirrorFiles", eventId, table, directories }] : [];
  }
  // Views and transactional tables have no files to wait for.
  const unlisted = body.kind === "AddPartitions" && !isMirrored(table) ? [] : null;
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

/** A transactional table or partition can be made on a directory with data, which no commit will then bring. */
async function bringsUncommittedData(context: Context, { body, openWriteIds }: TableEventWork): Promise<boolean> {
  const created: Pick<Table, "sd">[] = body.kind === "AddPartitions" ? body.partitions : [];
  if (body.kind === "CreateTable" && !isPartitioned(body.table)) created.push(body.table);
  const isOlder = (name: string): boolean => {
    const highest = parseAcidDirectory(name)?.highest;
    return highest !== undefined && openWriteIds.length > 0 && openWriteIds.every((id) => highest < id);
  };
  const found = await mapConcurrently(created, LISTINGS_AT_ONCE, async ({ sd }) => {
    const entries = sd?.location ? await listEntriesIfAny(context.storage, sd.location) : undefined;
    return entries?.some(({ name }) => isOriginal(name) || isOlder(name));
  });
  return found.includes(true);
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
  if (body.kind === "Insert" && isMirrored(body.table) && isPartitioned(body.table) && body.partition === null) {
    return () => dirty("An insert did not say which partition it wrote.");
  }
  if (kindOf(body.table) === "transactional" && (await bringsUncommittedData(context, work))) {
    return () => dirty("It was given a directory that already held data.");
  }

  const listings = await work.lister.list(work.directories, work.signal);
  return () => {
    if (listings.size > 0 && history.replacedAfter(eventId, name)) {
      return dirty("It was dropped or renamed before its files were listed.");
    }
    // The later drop removes such a partition, and the later rename lists it again.
    const counted = new Map([...listings].filter(([at]) => !history.partitionReplacedAfter(eventId, name, at)));
    const problem = [...counted.values()].find((listing) => listing.files === null)?.problem;
    if (problem !== undefined) return dirty(problem);
    if ([...counted.values()].reduce((sum, { files }) => sum + (files?.length ?? 0), 0) > MAX_FILES_PER_EVENT) {
      return dirty(`One event came with more than ${MAX_FILES_PER_EVENT} files.`);
    }
    return changeFor(eventId, body, (partition) => counted.get(partition)?.files ?? null);
  };
}
