import { mapConcurrently } from "../../async/concurrency.ts";
import type { Table } from "../../metastore/objects.ts";
import { resourceFilesOf, schemaFilesOf } from "../../rules/attachments.ts";
import { DirectorySet } from "../../rules/directory-set.ts";
import { partitionNameIn } from "../../rules/event-effects.ts";
import { databaseName, isTableName, keyOf, nameFromKey, nameOf } from "../../rules/names.ts";
import type { Promotion } from "../../rules/promotion.ts";
import { inScope } from "../../rules/scope.ts";
import { isMirrored, isPartitioned, kindOf, reasonToSkipDatabase, reasonToSkipTable } from "../../rules/table-kind.ts";
import { partitionsOf, tablesIn } from "../../service/replicas.ts";
import type { Home } from "../../storage/homes.ts";
import { joinUri, normalizeUri, parentOf } from "../../storage/uri.ts";
import { type Capped, capped } from "../comparison/capped.ts";
import { openSides, type Sides } from "../comparison/sides.ts";
import type { NameChange } from "./changes.ts";
import type { LostTransaction } from "./commits.ts";
import { type DemotedLog, readDemotedLog } from "./demoted-log.ts";
import { type Direction, databasesIn } from "./needs.ts";
import { type PromotedSide, readPromotedSide } from "./promoted-side.ts";
import { isAside } from "./set-aside.ts";
import { findUncopiedFile } from "./unlogged-files.ts";
import { findWriters } from "./writers.ts";

const TABLES_PER_GROUP = 500;
const DIRECTORIES_AT_ONCE = 8;
/** Between Skep's clock and the storage's. */
const CLOCK_MARGIN_MS = 5_000;

export interface DivergedName {
  name: string;
  reason: string;
  /** False if there is nothing to set aside: it is a database, or the old source no longer has the table. */
  isKept: boolean;
  changes: Capped<NameChange>;
}

/** What the old source has that the promoted side lacks, and what a failback must do about it. Names are the old source's. */
export interface Divergence {
  throughEventId: bigint;
  diverged: DivergedName[];
  transactions: Capped<LostTransaction>;
  /** The old source's transactions that are still open in the policy's databases. */
  writers: bigint[];
  /** How many tables are as they were at the cut-off. */
  unchanged: number;
  /** The databases to make replicas of, each with those of its functions that the policy is to look after. */
  databases: { name: string; functions: string[] }[];
  /** The directories that go aside with their tables. */
  moves: string[];
  homes: Home[];
  /** Tables that need a snapshot though they did not diverge, each with the reason. */
  snapshots: [string, string][];
}

interface Survey {
  sides: Sides;
  promotion: Promotion;
  promoted: PromotedSide;
  log: DemotedLog;
}

interface Found {
  key: string;
  isExternal: boolean;
  /** Of a table without transactions. */
  directories: string[];
  attachments: string[];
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

async function examine(survey: Survey, table: Table): Promise<Found> {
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

/** Compares the two sides' histories since a failover. It only reads. `forward` is the direction that was failed over. */
export async function findDivergence(
  forward: Direction,
  reverse: Direction,
  promotion: Promotion,
  ownAfter?: bigint,
): Promise<Divergence> {
  const { policy, source } = forward;
  const promoted = await readPromotedSide(forward, reverse, promotion);
  const log = await readDemotedLog(forward, promotion, promoted, ownAfter);
  const sides = await openSides(forward, policy, false, new AbortController().signal);
  const survey = { sides, promotion, promoted, log };

  const tables: Found[] = [];
  const databases: Divergence["databases"] = [];
  const attachments: string[] = [];
  /** What the policy must leave alone on the old source. */
  const others = new DirectorySet();
  for await (const database of databasesIn(source)) {
    const { name } = database;
    const isTaken =
      inScope(policy, databaseName(name)) &&
      !promoted.foreignDatabases.has(name) &&
      !reasonToSkipDatabase(database) &&
      !isAside(database);
    const taken: Table[] = [];
    const examineTaken = async (): Promise<void> => {
      tables.push(...(await mapConcurrently(taken.splice(0), DIRECTORIES_AT_ONCE, (table) => examine(survey, table))));
    };
    for await (const table of tablesIn(source, name)) {
      const isOurs = isTaken && inScope(policy, nameOf(table)) && !reasonToSkipTable(table);
      if (table.sd?.location && !(isOurs && isMirrored(table))) others.add(table.sd.location);
      if (isOurs && taken.push(table) >= TABLES_PER_GROUP) await examineTaken();
    }
    await examineTaken();
    if (!isTaken) continue;
    const known = [...(promoted.functions.get(name) ?? []), ...(log.functions.get(name) ?? [])];
    const functions = (await source.functions(name)).filter(({ functionName }) => known.includes(functionName));
    databases.push({ name, functions: functions.map(({ functionName }) => functionName) });
    attachments.push(...functions.flatMap((one) => resourceFilesOf(one, database.locationUri)));
  }

  // A home is mirrored, so one that another's table uses, or a whole file system, cannot be one.
  const isFree = (uri: string): boolean => !others.overlaps(uri) && parentOf(uri) !== normalizeUri(uri);
  const external = tables.flatMap(({ isExternal, directories }) => (isExternal ? directories : []));
  const files = [...attachments, ...tables.flatMap((table) => table.attachments)];
  const homes = new DirectorySet([...external, ...log.formerLocations, ...files].filter(isFree));
  const diverged = tables.filter(({ reason }) => reason !== undefined);
  // Whole homes, or else the mirror of one would remove what had been set aside within it.
  const moves = new DirectorySet(
    diverged.flatMap(({ directories }) => directories.filter(isFree).map((uri) => homes.holderOf(uri) ?? uri)),
  );
  // What a dropped table left there is in the way of its return, and would be lost to the mirror.
  const present = new DirectorySet(external);
  for (const uri of log.formerLocations)
    if (isFree(uri) && !present.overlaps(uri)) moves.add(homes.holderOf(uri) ?? uri);
  const kept = new Map(diverged.map(({ key, reason = "" }) => [key, reason]));
  const isDisplaced = ({ directories, isExternal, isMisplaced }: Found): boolean =>
    isMisplaced || directories.some((uri) => moves.holderOf(uri) || (isExternal && !homes.holderOf(uri)));

  const stillHeld = new Set(tables.map(({ key }) => key));
  const gone = [...promoted.replicas.keys()].filter((key) => !stillHeld.has(key));
  return {
    throughEventId: log.throughEventId,
    diverged: [...new Set([...kept.keys(), ...log.changes.byName.keys()])].sort().map((name) => ({
      name,
      reason:
        kept.get(name) ??
        (isTableName(nameFromKey(name))
          ? "It was dropped or renamed after the cut-off."
          : "It has changes that never arrived."),
      isKept: kept.has(name),
      changes: log.changes.byName.get(name) ?? capped(),
    })),
    transactions: await log.commits.against(promoted.commits),
    writers: (
      await findWriters(
        forward,
        [...log.changes.writers].flatMap(([id, names]) => (names.some((name) => inScope(policy, name)) ? id : [])),
      )
    ).writers,
    unchanged: tables.length - diverged.length,
    databases,
    moves: moves.outermost(),
    homes: await mapConcurrently(
      homes.outermost(),
      DIRECTORIES_AT_ONCE,
      async (uri): Promise<Home> => [await sides.externalPlaceOf(uri), uri],
    ),
    snapshots: [
      ...tables
        .filter((table) => !table.reason && isDisplaced(table))
        .map(({ key }): [string, string] => [key, "Its files must go to another place."]),
      ...[...gone, ...promoted.strangers.map(keyOf)].map((key): [string, string] => [key, "The old source lacks it."]),
    ],
  };
}
