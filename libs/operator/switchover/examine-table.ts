// Whether one of the old source's tables has diverged, and where its files lie.
import { mapConcurrently } from "../../async/concurrency.ts";
import type { Table } from "../../metastore/objects.ts";
import { schemaFilesOf } from "../../rules/attachments.ts";
import { DirectorySet } from "../../rules/directory-set.ts";
import { partitionNameIn } from "../../rules/event-effects.ts";
import { keyOf, nameOf } from "../../rules/names.ts";
import type { Promotion } from "../../rules/promotion.ts";
import { isMirrored, isPartitioned, kindOf } from "../../rules/table-kind.ts";
import { partitionsOf } from "../../service/replicas.ts";
import { joinUri, normalizeUri } from "../../storage/uri.ts";
import type { Sides } from "../comparison/sides.ts";
import type { DemotedLog } from "./demoted-log.ts";
import type { PromotedSide } from "./promoted-side.ts";
import { findUncopiedFile } from "./unlogged-files.ts";

const DIRECTORIES_AT_ONCE = 8;
/** Between Skep's clock and the storage's. */
const CLOCK_MARGIN_MS = 5_000;

/** What is known of both sides since the failover. */
export interface Survey {
  sides: Sides;
  promotion: Promotion;
  promoted: PromotedSide;
  log: DemotedLog;
}

export interface Examined {
  key: string;
  isExternal: boolean;
  /** Of a table without transactions. */
  directories: string[];
  attachments: string[];
  /** Why it has diverged, if it has. */
  reason: string | undefined;
  isMisplaced: boolean;
}

async function loggedReason({ log, promoted, sides }: Survey, table: Table): Promise<string | undefined> {
  const key = keyOf(nameOf(table));
  const replica = promoted.replicas.get(key);
  if (log.changes.byName.has(key)) return "It has changes that never arrived.";
  if (replica === undefined) return "The other side never had it.";
  if (replica.behindSince !== undefined) return "It was behind, or being written, at the failover.";
  if (log.allocated.has(key)) return "It gave out write ids after the cut-off.";
  const isWritten = kindOf(table) === "transactional" && (await sides.source.writeIds(nameOf(table))).open.length > 0;
  return isWritten ? "A transaction is still writing it." : log.doubt;
}

export async function examineTable(survey: Survey, table: Table): Promise<Examined> {
  const { promoted, promotion, sides } = survey;
  const [key, own] = [keyOf(nameOf(table)), table.sd?.location];
  const isExternal = kindOf(table) === "external";
  const directories = new DirectorySet(own && isMirrored(table) ? [own] : []);
  const found = {
    key,
    isExternal,
    attachments: schemaFilesOf(table),
    reason: await loggedReason(survey, table),
    isMisplaced: false,
  };
  // Where the other side has changed the table, an old file that it lacks is one that it removed.
  const since = promoted.changed.has(key) ? promotion.sweptAt - CLOCK_MARGIN_MS : 0;

  const look = async (partition: string, location: string | undefined): Promise<void> => {
    if (!location || !own || kindOf(table) === "view") return;
    // A managed replica's partitions all lie in their default places.
    found.isMisplaced ||= !isExternal && normalizeUri(location) !== joinUri(own, partition);
    if (!isMirrored(table)) return;
    if (!directories.holderOf(location)) directories.add(location);
    if (found.reason) return;
    const replica = promoted.replicas.get(key)?.location;
    const copy = isExternal ? await sides.externalPlaceOf(location) : replica && joinUri(replica, partition);
    const file = await findUncopiedFile(sides.storage, location, copy, since);
    if (file) found.reason ??= `Its files changed without an event: the other side lacks ${file}.`;
  };
  if (!isPartitioned(table)) await look("", own);
  for await (const partitions of partitionsOf(sides.source, table)) {
    found.attachments = [...new Set([...found.attachments, ...partitions.flatMap(schemaFilesOf)])];
    await mapConcurrently(partitions, DIRECTORIES_AT_ONCE, (partition) =>
      look(partitionNameIn(table, partition), partition.sd?.location),
    );
  }
  return { ...found, directories: directories.outermost() };
}
