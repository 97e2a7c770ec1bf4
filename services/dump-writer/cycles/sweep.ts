import { chunksByWeight, chunksOf, mapConcurrently } from "../../../libs/async/concurrency.ts";
import { isUnavailable } from "../../../libs/async/retry.ts";
import { messageOf } from "../../../libs/errors/errors.ts";
import type { Change, Directory } from "../../../libs/messages/change.ts";
import type { Partition, Table, TableName } from "../../../libs/metastore/objects.ts";
import { partitionNameIn } from "../../../libs/rules/event-effects.ts";
import {
  databaseName,
  isTableName,
  keyOf,
  type Name,
  nameFromKey,
  nameOf,
  sameName,
} from "../../../libs/rules/names.ts";
import { inScope } from "../../../libs/rules/scope.ts";
import { isMirrored, isPartitioned, reasonToSkipTable } from "../../../libs/rules/table-kind.ts";
import { type Context, FILES_PER_BATCH, LISTINGS_AT_ONCE, markDirty } from "../context.ts";
import { readFunctions } from "../details.ts";
import { type Listing, summarizeProblems } from "../listing/lister.ts";
import { TreeLister } from "../listing/tree-lister.ts";
import { sweepDatabases, tablesWithConstraints } from "./unlogged-changes.ts";

const TABLES_PER_CALL = 100;
const DIRECTORIES_PER_BATCH = 500;
const SMALL_BACKLOG = 50n;
/** A stream that never catches up must still be swept. */
const MAX_BACKLOG_WAITS = 3;

/** Some of one table's directories, or why they could not be found. */
interface Piece {
  table: Table;
  part: number;
  partitions: Partition[];
  places: { partition: string; location: string | undefined; listing?: Listing }[];
  failure?: string;
}

export interface SweepOptions {
  round: bigint;
  /** Only this table. */
  only: TableName | null;
  /** Keys of the tables and databases to leave out. */
  except: Set<string>;
  signal: AbortSignal;
}

async function* mirroredTables({ policy, source }: Context, { only, except }: SweepOptions): AsyncIterable<Table> {
  for (const database of only ? [only.database] : await source.databaseNames()) {
    if (!inScope(policy, databaseName(database)) || except.has(keyOf(databaseName(database)))) continue;
    const names = (only ? [only.table] : await source.tableNames(database)).filter(
      (table) => inScope(policy, { database, table }) && !except.has(keyOf({ database, table })),
    );
    for (const chunk of chunksOf(names, TABLES_PER_CALL)) {
      yield* (await source.tables(database, chunk)).filter((table) => isMirrored(table) && !reasonToSkipTable(table));
    }
  }
}

async function* piecesOf({ source }: Context, table: Table): AsyncIterable<Piece> {
  if (!isPartitioned(table))
    return yield { table, part: 0, partitions: [], places: [{ partition: "", location: table.sd?.location }] };
  try {
    const chunks = chunksOf(await source.partitionNames(nameOf(table)), DIRECTORIES_PER_BATCH);
    if (chunks.length === 0) yield { table, part: 0, partitions: [], places: [] };
    for (const [part, names] of chunks.entries()) {
      const partitions = await source.partitions(nameOf(table), names);
      const places = partitions.map((found) => ({
        partition: partitionNameIn(table, found),
        location: found.sd?.location,
      }));
      yield { table, part, partitions, places };
    }
  } catch (error) {
    if (isUnavailable(error)) throw error;
    yield { table, part: 0, partitions: [], places: [], failure: `Its sweep failed: ${messageOf(error)}` };
  }
}

/** Whatever an event has touched since the sweep began is the stream's: its listing is the later one. */
function changesOf({ history, outbox }: Context, piece: Piece, begunAt: bigint, round: bigint): Change[] {
  const { table, part, failure } = piece;
  const name = nameOf(table);
  const { eventId } = outbox.cursor;
  if (history.replacedAfter(begunAt, name)) return [];
  if (failure !== undefined) return [markDirty(eventId, name, failure)];
  const places = piece.places.filter(
    ({ partition }) =>
      !history.listedAfter(begunAt, name, partition) && !history.partitionReplacedAfter(begunAt, name, partition),
  );
  const directories = places.flatMap(({ partition, location, listing }): Directory[] =>
    location && listing?.files ? [{ partition, location, files: listing.files }] : [],
  );
  const problem = summarizeProblems(places.flatMap(({ listing }) => listing?.problem ?? []));
  return chunksByWeight(directories, FILES_PER_BATCH, ({ files }) => files.length).map((run, index) => ({
    kind: "Sweep",
    eventId,
    table,
    directories: run,
    begunAt,
    round,
    part: part * DIRECTORIES_PER_BATCH + index,
    problem,
  }));
}

function filesIn(change: Change): number {
  return change.kind === "Sweep" ? change.directories.reduce((sum, { files }) => sum + files.length, 0) : 0;
}

/** Hive logs nothing when a function or its jar is altered, or a constraint goes along with something else. */
async function sweepDetails(context: Context, { only, except }: SweepOptions, begunAt: bigint): Promise<void> {
  const { history, outbox, policy, source, stored } = context;
  const isSwept = (name: Name): boolean =>
    inScope(policy, name) && !except.has(keyOf(name)) && (!only || sameName(only, name));
  const constrained = await stored.constrained.all();
  const tables = [...constrained.keys()].map(nameFromKey).filter(isTableName).filter(isSwept);
  const databases = only ? [] : (await source.databaseNames()).map(databaseName).filter(isSwept);
  const homes = only ? [only.database] : databases.map(({ database }) => database);
  const gained = await tablesWithConstraints(context, homes, (name) => isSwept(name) && !constrained.has(keyOf(name)));
  await sweepDatabases(context, databases, begunAt);
  for (const names of chunksOf([...tables, ...gained, ...databases], TABLES_PER_CALL)) {
    const read = await mapConcurrently(names, LISTINGS_AT_ONCE, async (name) => {
      if (!isTableName(name)) return { name, body: await readFunctions(context, name.database, false) };
      return { name, body: { kind: "PutConstraints" as const, name, constraints: await source.constraints(name) } };
    });
    await history.catchUp();
    const current = read.filter(
      ({ name }) => !history.replacedAfter(begunAt, name) && !history.detailedAfter(begunAt, name),
    );
    await outbox.send({
      type: "SWEEP",
      changes: current.map(({ body }) => ({ ...body, eventId: outbox.cursor.eventId })),
    });
  }
}

async function sweepAll(context: Context, options: SweepOptions): Promise<void> {
  const { history, outbox, partitionCache, source, storage } = context;
  const { round, signal } = options;
  const begunAt = await source.currentEventId();
  await outbox.streamReaches(begunAt, signal);
  await sweepDetails(context, options, begunAt);
  let pieces: (Piece & { lister: TreeLister })[] = [];
  const flush = async (): Promise<void> => {
    const places = pieces.flatMap(({ lister, places }) => places.map((place) => ({ lister, place })));
    await mapConcurrently(places, LISTINGS_AT_ONCE, async ({ lister, place }) => {
      place.listing = await lister.list(place.location, signal);
    });
    await history.catchUp();
    for (const { table, partitions } of pieces) partitionCache.learn(history, begunAt, table, partitions);
    // Judged and sent in one step, so that no event's listing can come between the two.
    const changes = pieces.flatMap((piece) => changesOf(context, piece, begunAt, round));
    pieces = [];
    const batches = changes.length > 0 ? chunksByWeight(changes, FILES_PER_BATCH, filesIn) : [];
    await Promise.all(batches.map((batch) => outbox.send({ type: "SWEEP", changes: batch })));
  };
  for await (const table of mirroredTables(context, options)) {
    const lister = new TreeLister(storage, table.sd?.location ?? "");
    for await (const piece of piecesOf(context, table)) {
      pieces.push({ ...piece, lister });
      if (pieces.reduce((sum, { places }) => sum + places.length + 1, 0) >= DIRECTORIES_PER_BATCH) await flush();
    }
    signal.throwIfAborted();
  }
  await flush();
  await outbox.streamReaches(history.position, signal);
}

/** During a sweep each altered partition is listed, and so not merged, which would slow a backlog down many times. */
async function letBacklogPass({ outbox, source }: Context, signal: AbortSignal): Promise<void> {
  for (let waits = 0; waits < MAX_BACKLOG_WAITS; waits++) {
    const eventId = await source.currentEventId();
    if (eventId - outbox.cursor.eventId <= SMALL_BACKLOG) return;
    await outbox.streamReaches(eventId, signal);
  }
}

/** Lists every directory of the non-transactional tables, whose files change without events. */
export async function sweep(context: Context, options: SweepOptions): Promise<void> {
  const { history, partitionCache } = context;
  await letBacklogPass(context, options.signal);
  await partitionCache.bypassedDuring(() => history.keptDuring(() => sweepAll(context, options)));
}
