import type { Change } from "../../../libs/messages/change.ts";
import type { Table, TableName } from "../../../libs/metastore/objects.ts";
import { withSchemaFilesAt } from "../../../libs/rules/attachments.ts";
import { LAST_ID } from "../../../libs/rules/bookkeeping.ts";
import { bytesOf } from "../../../libs/rules/manifest.ts";
import { nameOf } from "../../../libs/rules/names.ts";
import { replicaTable, sourceKindOf } from "../../../libs/rules/replica-tables.ts";
import { isMirrored, kindOf, purgesOnDrop } from "../../../libs/rules/table-kind.ts";
import { pathBelow } from "../../../libs/storage/uri.ts";
import type { Context, Work } from "../context.ts";
import { NeedsSnapshot } from "../failures.ts";
import { attachmentPlaceOf } from "../files/attachments.ts";
import { removeDirectories } from "../files/directories.ts";
import { mirror } from "../files/mirror.ts";
import { inOrder } from "./order.ts";
import { type Place, placeOf, rootOf, targetNameOf } from "./placement.ts";
import { claimName, findOwned, replicaFor } from "./replicas.ts";

/** Compare-and-set, so that a late call from an earlier applier cannot undo this one. */
export function alterReplica({ target }: Context, held: Table, wanted: Table): Promise<void> {
  const value = held.parameters?.get(LAST_ID);
  return target.alterTable(nameOf(held), wanted, value === undefined ? undefined : { key: LAST_ID, value });
}

/** Writes the table's metadata, and gives what it wrote. Its files must be in place. */
export async function putTable(
  context: Context,
  source: Table,
  place: Place | undefined,
  eventId: bigint,
  held: Table | undefined,
): Promise<Table> {
  const name = targetNameOf(context, nameOf(source));
  const location = place?.directoryOf("", source.sd?.location);
  const repointed = withSchemaFilesAt(source, (uri) => attachmentPlaceOf(context, uri));
  const wanted = replicaTable(repointed, { name, location, policy: context.policy.name, eventId }, held);
  await (held ? alterReplica(context, held, wanted) : context.target.createTable(wanted));
  if (!held) {
    context.brake.create(nameOf(source), 0);
    context.ledger.tablesAdded++;
  }
  return wanted;
}

type Definition = Change<"CreateTable" | "AlterTable">;

async function mirrorOwnFiles(
  work: Work,
  { table, files, eventId }: Definition,
  place: Place | undefined,
): Promise<void> {
  const from = table.sd?.location;
  if (!place || !from || !files || !isMirrored(table)) return;
  await mirror(work, {
    table,
    root: place.root,
    asOf: eventId,
    pairings: [{ from, to: place.directoryOf("", from), files }],
  });
}

/** The files or write ids that an earlier table left would count as this one's first writes. */
async function clearRemains(work: Work, name: TableName, place: Place): Promise<void> {
  const isAllocated = work.replays.writesTo(name).length > 0;
  if (!isAllocated && (await work.target.highestAllocatedWriteId(targetNameOf(work, name))) > 0n) {
    throw new NeedsSnapshot("The target still has write ids of an earlier table of that name.");
  }
  await removeDirectories(work, place.root, [place.directoryOf("", undefined)]);
}

export async function createTable(work: Work, change: Change<"CreateTable">): Promise<void> {
  const { table, files, eventId } = change;
  if (await claimName(work, nameOf(table))) throw new NeedsSnapshot("The target still has a table of that name.");
  const place = await placeOf(work, table, undefined);
  if (place && kindOf(table) === "transactional") await clearRemains(work, nameOf(table), place);
  await inOrder(
    work,
    table,
    () => mirrorOwnFiles(work, change, place),
    () => putTable(work, table, place, eventId, undefined),
  );
  work.brake.growTo(nameOf(table), bytesOf(files ?? []));
}

export async function alterTable(work: Work, change: Change<"AlterTable">): Promise<void> {
  const { table, eventId } = change;
  const { place, table: held } = await replicaFor(work, table, eventId);
  await inOrder(
    work,
    table,
    () => mirrorOwnFiles(work, change, place),
    () => putTable(work, table, place, eventId, held),
  );
}

/**
 * An external table's directory may be another's too, so it goes only with `purge`: where the source removed it
 * at this very point in the stream. `name` is the source's.
 */
export function dropReplica(context: Context, name: TableName, held: Table, purge: boolean): Promise<void> {
  const kind = sourceKindOf(held);
  const location = kind === "view" || (kind === "external" && !purge) ? undefined : held.sd?.location;
  return context.brake.dropping(name, Boolean(location), async () => {
    // Only the server can forget the write ids, and it does so only along with the data.
    await context.target.dropTable(nameOf(held), kind === "transactional");
    if (location) await removeDirectories(context, rootOf(context, held, location), [location]);
  });
}

function isPurged({ origins }: Context, dropped: Table | undefined, held: Table): boolean {
  const [from, to] = [dropped?.sd?.location, held.sd?.location];
  if (!dropped || !from || !to || kindOf(dropped) !== "external" || !purgesOnDrop(dropped)) return false;
  return pathBelow(origins.placeOf(from), to) === "";
}

/** Leaves the name without a replica. `dropped` is the source's table, if this follows its drop. */
export async function dropTable(context: Context, name: TableName, dropped?: Table): Promise<void> {
  const held = await findOwned(context, name);
  await context.replays.leaveTable(name);
  if (held) await dropReplica(context, name, held, isPurged(context, dropped, held));
  context.brake.forget(name);
  context.ledger.forget(name);
}
