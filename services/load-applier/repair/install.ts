import type { Change } from "../../../libs/bus/messages/change.ts";
import { MetastoreError } from "../../../libs/catalog/metastore.ts";
import { isReplicaOf } from "../../../libs/catalog/replicas/replica-tables.ts";
import { formatOf } from "../../../libs/formats/formats.ts";
import { recordTable } from "../../../libs/formats/record-replica.ts";
import { placeOf, targetFormatOf } from "../../../libs/formats/target.ts";
import { isListedByPartition } from "../../../libs/model/commit-logs/logged-tables.ts";
import { UnreadableFile } from "../../../libs/model/failures.ts";
import { keyOf, nameOf } from "../../../libs/model/names.ts";
import type { Table } from "../../../libs/model/objects.ts";
import { countOf, type Manifest } from "../../../libs/model/packed.ts";
import type { Pairing } from "../../../libs/model/pairings.ts";
import { partitionNameIn } from "../../../libs/model/partition-name.ts";
import type { Place } from "../../../libs/model/placement.ts";
import { isPartitioned } from "../../../libs/model/tables.ts";
import { describeUnreadable, type Unreadable } from "../../../libs/transfer/apply-plans.ts";
import type { CompareOptions } from "../../../libs/transfer/compare.ts";
import { matchPermissions } from "../../../libs/transfer/match-permissions.ts";
import type { Absence, MirrorOrder } from "../../../libs/transfer/mirror.ts";
import { findAbsences, mirror } from "../../../libs/transfer/mirror.ts";
import { amountOf } from "../../../libs/transfer/sizes.ts";
import { removeAgedPartitions } from "../catalog/aged-partitions.ts";
import { putConstraints } from "../catalog/constraints.ts";
import { bringSchemaFiles, tryStatistics } from "../catalog/details.ts";
import { noteDirectories } from "../catalog/directories.ts";
import { inOrder, isDataFirst } from "../catalog/order.ts";
import { dropHeldPartitions, pairingsOf, writePartitions } from "../catalog/partitions.ts";
import { claimName } from "../catalog/replicas.ts";
import { dropReplica, putTable } from "../catalog/tables.ts";
import type { Work } from "../context.ts";
import { ensureBase } from "../history/bases.ts";
import { recheckOf } from "./recheck.ts";

/** So that the copiers have the next part's tasks while one part's last are ending. */
const PARTS_COPIED_AT_ONCE = 3;

export type Part = Change<"TableSnapshot">;

export interface Resync {
  /** What all its parts say of the table. */
  head: Part;
  /** Told the bytes of each part, as its files are about to be compared. */
  onComparing(bytes: number): void;
  /** Reads only a few parts at a time, so that a huge table takes no more memory than a small. */
  forEachPart(work: (part: Part) => Promise<void>, atOnce?: number): Promise<void>;
}

function pairingsIn({ table, files, partitions }: Part, place: Place): Pairing[] {
  const from = table.sd?.location;
  if (!from) return [];
  return [
    ...(files ? [{ from, to: place.directoryOf("", from), files }] : []),
    ...pairingsOf(table, place, partitions),
  ];
}

/** `bytes` are those of all the resync's files. */
async function mirrorParts(
  work: Work,
  resync: Resync,
  place: Place | undefined,
  { isUnseen, ...options }: CompareOptions & Pick<MirrorOrder, "onUnreadable"> & Pick<Pairing, "isUnseen">,
): Promise<{ differed: boolean; bytes: number }> {
  const outcome = { differed: false, bytes: 0 };
  await resync.forEachPart(async (part) => {
    const { table, attachments, eventId } = part;
    if (attachments) await bringSchemaFiles(work, nameOf(table), attachments);
    if (place === undefined) return;
    const pairings = pairingsIn(part, place).map((pairing) => ({ ...pairing, isUnseen }));
    const bytes = amountOf(pairings.map(({ files }) => files)).bytes;
    outcome.bytes += bytes;
    resync.onComparing(bytes);
    const bring = targetFormatOf(table).bringFiles ?? mirror;
    if (await bring(work, { ...options, table, place, asOf: eventId, pairings })) outcome.differed = true;
  }, PARTS_COPIED_AT_ONCE);
  return outcome;
}

async function writeCatalog(
  work: Work,
  resync: Resync,
  place: Place | undefined,
  table: Table,
  isNew: boolean,
  unreadable: Unreadable[],
): Promise<void> {
  const { table: source, constraints, eventId } = resync.head;
  await putConstraints(work, nameOf(source), constraints, isNew);
  const replica = { source, name: nameOf(table), table, place };
  const surplus = new Set(isNew || !isPartitioned(source) ? [] : await work.target.partitionNames(replica.name));
  const leftOut = new Set(unreadable.flatMap(({ from, isLeftOut }) => (isLeftOut ? from : [])));
  await resync.forEachPart(async ({ partitions, statistics }) => {
    for (const { partition } of partitions) surplus.delete(partitionNameIn(source, partition));
    const images = partitions.map((image) =>
      leftOut.has(image.partition.sd?.location ?? "") ? { ...image, files: null } : image,
    );
    // The target keeps what it has of such a partition.
    if (!isNew && images.some(({ files }) => files === null)) work.history.of(nameOf(source)).isPartial = true;
    await writePartitions(work, replica, images, eventId, isNew);
    await tryStatistics(
      work,
      nameOf(source),
      table,
      isNew ? statistics.filter(({ columns }) => columns.length > 0) : statistics,
    );
  });
  await dropHeldPartitions(work, replica, [...surplus], false);
}

/** Only a format with subdirectories needs them for the definition, so no other reads its parts for this. */
async function ownFilesOf(resync: Resync): Promise<Manifest | null> {
  const { table } = resync.head;
  let own: Manifest | null = null;
  if (formatOf(table).subdirectoryFor && !isListedByPartition(table))
    await resync.forEachPart(async ({ files }) => {
      own ??= files;
    });
  return own;
}

/** The table that the resync can be laid over, if there is one. Any other is dropped. */
async function clearWay(work: Work, head: Part): Promise<Table | undefined> {
  const { table: source, eventId } = head;
  const name = nameOf(source);
  let held = await claimName(work, name);
  if (held) work.brake.discover(name);
  if (held) await ensureBase(work, name, held, true);
  if (held && !isReplicaOf(held, source)) {
    await dropReplica(work, name, held, false);
    held = undefined;
  }
  if ((await targetFormatOf(source).canResync?.(work, head)) ?? true) return held;
  // These ids are from another history, or cannot be brought level, and only dropping a table makes the server forget them.
  held ??= await putTable(work, source, await placeOf(work, source, undefined), eventId, undefined, null);
  await dropReplica(work, name, held, false);
  return undefined;
}

async function installOver(work: Work, resync: Resync, held: Table | undefined, isSuspect: boolean): Promise<void> {
  const { ledger } = work;
  const { table: source, eventId } = resync.head;
  const name = nameOf(source);
  const draft = work.history.of(name).beginBase();
  draft.note("resynced", { detail: ledger.dirty.get(keyOf(name))?.reason });
  const place = await placeOf(work, source, held);
  if (held) await removeAgedPartitions(work, { source, name: nameOf(held), table: held, place }, work.clock.now());
  const plan = await targetFormatOf(source).planResync?.(work, resync.head, held, !isSuspect);
  const intactThrough = plan?.intactThrough ?? 0n;
  // Stored first, since seeding hides how far the target had come.
  ledger.setIntactThrough(name, intactThrough);
  ledger.noteUnconfirmed(name, intactThrough);
  await ledger.journal.flush();

  let bytes = 0;
  const ownFiles = await ownFilesOf(resync);
  const unreadable: Unreadable[] = [];
  const leaveOut = (found: Unreadable): void => {
    // The table itself cannot be left out, as a partition can.
    if (found.isLeftOut && !isListedByPartition(source)) throw new UnreadableFile(found.reason);
    unreadable.push(found);
  };
  // The files of a write id mean something only together.
  const onUnreadable = formatOf(source).isMirrored ? leaveOut : undefined;
  const brought = await targetFormatOf(source).bringTable?.(work, {
    source,
    replica: held,
    isThorough: true,
    isSuspect,
  });
  const copy = async (): Promise<void> => {
    if (brought) return;
    ({ bytes } = await mirrorParts(work, resync, place, {
      ...plan?.copying,
      isSuspect,
      onUnreadable,
      isUnseen: !held && isDataFirst(work, source),
    }));
    await plan?.afterCopying?.();
  };
  const describe = async (): Promise<void> => {
    // Hive reads a schema file as it makes the table.
    if (work.policy.isMetadataFirst) await bringAllSchemaFiles(work, resync);
    const table = await putTable(work, source, place, eventId, held, ownFiles).catch((error: unknown) => {
      throw held && isIncompatible(error) ? new Incompatible() : error;
    });
    await writeCatalog(work, resync, place, table, held === undefined, unreadable);
  };
  try {
    await inOrder(work, source, copy, describe);
  } catch (error) {
    if (!held || !(error instanceof Incompatible)) throw error;
    await dropReplica(work, name, held, false);
    return installOver(work, resync, undefined, isSuspect);
  }
  await plan?.finish?.(async (options) => (await mirrorParts(work, resync, place, options)).differed);
  await brought?.tidy?.();
  bytes += brought?.bytes ?? 0;
  if (held) work.brake.correct(name, bytes);
  else work.brake.growTo(name, bytes);

  const installed = draft.isPartial && work.history.log ? await claimName(work, name) : undefined;
  if (installed) await recordTable(work, draft, installed);
  // A new table's copies were given their permissions as they were made. The metastore has made the directories that got none.
  const isUnmatched = ({ files }: Pairing): boolean => held !== undefined || (!brought && countOf(files) === 0);
  await checkDirectories(work, resync, place, isUnmatched, unreadable);
}

async function checkDirectories(
  work: Work,
  resync: Resync,
  place: Place | undefined,
  isUnmatched: (pairing: Pairing) => boolean,
  unreadable: Unreadable[],
): Promise<void> {
  const { table, problem } = resync.head;
  const problems = [problem ?? [], unreadable.map(describeUnreadable)].flat();
  const absences: Absence[] = [];
  await resync.forEachPart(async (part) => {
    if (place === undefined) return;
    const pairings = pairingsIn(part, place);
    absences.push(...(await findAbsences(work, pairings)));
    problems.push(...(await matchPermissions(work, table, place, pairings.filter(isUnmatched), formatOf(table))));
  });
  noteDirectories(work, nameOf(table), { problems, absences, isFirst: true });
}

function bringAllSchemaFiles(work: Work, resync: Resync): Promise<void> {
  return resync.forEachPart(
    async ({ table, attachments }) => attachments && bringSchemaFiles(work, nameOf(table), attachments),
  );
}

class Incompatible extends Error {}

/** The source allowed a change, by a setting or in several steps, that the target refuses in one. */
function isIncompatible(error: unknown): boolean {
  return (
    error instanceof MetastoreError &&
    /incompatible|partition keys can not be changed|transactional/i.test(error.problem)
  );
}

/** Makes the target's table equal to the resync, copying only what it lacks. */
export async function installResync(work: Work, resync: Resync): Promise<void> {
  const key = keyOf(nameOf(resync.head.table));
  for (const aspect of ["constraints", "statistics", "schema"] as const)
    work.ledger.setOmission(nameOf(resync.head.table), aspect, undefined);
  const recheck = await recheckOf(work, key);
  await installOver(work, resync, await clearWay(work, resync.head), recheck !== undefined);
  await recheck?.clear();
}
