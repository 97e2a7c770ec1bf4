import type { Change, Directory } from "../../../libs/bus/messages/change.ts";
import { markDirty } from "../../../libs/bus/messages/change.ts";
import type { Transactions } from "../../../libs/catalog/transactions.ts";
import { mayHideNames } from "../../../libs/catalog/unseen.ts";
import { formatOf } from "../../../libs/formats/formats.ts";
import { summarizeProblems } from "../../../libs/formats/listing.ts";
import { dependenceOf, sourceFormatOf } from "../../../libs/formats/source.ts";
import type { TableSweep } from "../../../libs/formats/source-format.ts";
import {
  databaseName,
  isTableName,
  keyOf,
  type Name,
  nameFromKey,
  nameOf,
  sameName,
} from "../../../libs/model/names.ts";
import type { Table } from "../../../libs/model/objects.ts";
import { countOf } from "../../../libs/model/packed.ts";
import { describeUnjudged } from "../../../libs/model/partition-filter.ts";
import { inScope } from "../../../libs/model/scope.ts";
import { STORAGE_CALLS_AT_ONCE } from "../../../libs/support/async/budgets.ts";
import { chunksByWeight, chunksOf, mapConcurrently } from "../../../libs/support/async/concurrency.ts";
import { type Context, FILES_PER_BATCH, TABLES_PER_CALL } from "../context.ts";
import { readFunctions } from "../details.ts";
import { recordGrants } from "./grants.ts";
import { DIRECTORIES_PER_BATCH } from "./pace.ts";
import { type Piece, PutOff, piecesOf, type SweepOptions, sweptTables, type TableNames } from "./swept-tables.ts";
import { sweepDatabases, tablesWithConstraints } from "./unlogged-changes.ts";
import { recordUnseen } from "./unseen.ts";

const SMALL_BACKLOG = 50n;
/** A stream that never catches up must still be swept. */
const MAX_BACKLOG_WAITS = 3;
/** In all, for one sweep. After that, the tables on a storage that does not answer are named, and the others go on. */
const OUTAGE_WAIT_MS = 30_000;
const OUTAGE_POLL_MS = 1_000;

/** Otherwise a long backlog would have the sweep pass over every table. */
async function catchUpFully({ history, outbox }: Context, signal: AbortSignal): Promise<void> {
  await history.catchUp();
  while (history.isBehind) {
    await outbox.streamReaches(history.position, signal);
    await history.catchUp();
  }
}

/** Whatever an event has touched since the sweep began is the stream's: its listing is the later one. */
function changesOf(context: Context, piece: Piece, begunAt: bigint, { round, isRoutine }: SweepOptions): Change[] {
  const { history, outbox } = context;
  const { table, part, failure, reading } = piece;
  const name = nameOf(table);
  const { eventId } = outbox.cursor;
  if (history.replacedAfter(begunAt, name)) return [];
  if (failure !== undefined) return [markDirty(eventId, name, failure)];
  if (reading?.isSpoilt?.(begunAt)) return [];

  const places = piece.places.filter(
    ({ partition }) =>
      !history.listedAfter(begunAt, name, partition) && !history.partitionReplacedAfter(begunAt, name, partition),
  );
  const directories = places.flatMap(({ partition, location, layout, listing }): Directory[] =>
    location && listing?.files
      ? [
          {
            partition,
            location,
            files: listing.files,
            layout,
            pending: listing.pending,
            spared: history.addedAfter(begunAt, name, partition),
          },
        ]
      : [],
  );
  const partitionNames = piece.places.map(({ partition }) => partition);
  const unjudged = describeUnjudged(context.policy, table, partitionNames, context.clock.now());
  const problem =
    piece.dependence ?? unjudged ?? summarizeProblems(places.flatMap(({ listing }) => listing?.problem || []));
  const runs = chunksByWeight(directories, FILES_PER_BATCH, ({ files }) => countOf(files));
  return runs.map((run, index) => ({
    kind: "Sweep",
    eventId,
    table,
    directories: run,
    begunAt,
    round,
    isRoutine,
    part: part * DIRECTORIES_PER_BATCH + index,
    problem,
    partitionCount: history.alteredAfter(begunAt, name) ? null : piece.partitionCount,
    ...reading?.describe?.(begunAt, run, piece.isLast && run === runs.at(-1)),
  }));
}

function filesIn(change: Change): number {
  return change.kind === "Sweep" ? change.directories.reduce((sum, { files }) => sum + countOf(files), 0) : 0;
}

/** So that the applier finds what has gone from the source with no event. A name that is only hidden has not gone. */
async function sweepNames(
  context: Context,
  { except, signal }: SweepOptions,
  names: TableNames,
  begunAt: bigint,
): Promise<void> {
  const { history, outbox, source } = context;
  if (await mayHideNames(source)) return;
  await catchUpFully(context, signal);
  await outbox.streamReaches(history.position, signal);
  const lists = [...names].filter(
    ([database]) =>
      !except.has(keyOf(databaseName(database))) && !history.replacedAfter(begunAt, databaseName(database)),
  );
  const changes = [[null, names.keys()] as const, ...lists].map(
    ([database, found]): Change<"SweepNames"> => ({
      kind: "SweepNames",
      eventId: outbox.cursor.eventId,
      database,
      names: [...found],
      begunAt,
    }),
  );
  const batches = chunksByWeight(changes, FILES_PER_BATCH, (change) => change.names.length);
  await Promise.all(batches.map((batch) => outbox.send({ type: "SWEEP", changes: batch })));
}

/** Hive logs nothing when a function or its jar is altered, or a constraint goes along with something else. */
async function sweepDetails(context: Context, { only, except, signal }: SweepOptions, begunAt: bigint): Promise<void> {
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
    const read = await mapConcurrently(names, STORAGE_CALLS_AT_ONCE, async (name) => {
      if (!isTableName(name)) return { name, body: await readFunctions(context, name.database, false) };
      return { name, body: { kind: "PutConstraints" as const, name, constraints: await source.constraints(name) } };
    });
    await catchUpFully(context, signal);
    const current = read.filter(
      ({ name }) => !history.replacedAfter(begunAt, name) && !history.detailedAfter(begunAt, name),
    );
    await outbox.send({
      type: "SWEEP",
      changes: current.map(({ body }) => ({ ...body, eventId: outbox.cursor.eventId })),
    });
  }
}

/** The tables must be read after the event `begunAt`. */
async function sweepTables(
  context: Context,
  options: SweepOptions,
  begunAt: bigint,
  tables: AsyncIterable<Table>,
): Promise<void> {
  const { clock, history, outbox, partitionCache, source } = context;
  const { outage, pace, signal } = options;
  let pieces: (Piece & { begin: TableSweep })[] = [];
  const flush = async (): Promise<void> => {
    if (pieces.length === 0) return;
    let transactions: Promise<Transactions> | undefined;
    const readTransactions = (): Promise<Transactions> => {
      transactions ??= source.transactions();
      return transactions;
    };
    await mapConcurrently(pieces, STORAGE_CALLS_AT_ONCE, async (piece) => {
      context.commitWatches.note(piece.table);
      if (!piece.failure) piece.reading = await piece.begin(readTransactions);
      if (piece.part === 0) piece.dependence = await dependenceOf(context, piece.table);
    });
    const places = pieces.flatMap(({ reading, places }) => places.map((place) => ({ reading, place })));
    await mapConcurrently(places, STORAGE_CALLS_AT_ONCE, async ({ reading, place }) => {
      for (;;) {
        place.listing = await reading?.list(place.location, signal);
        if (place.listing?.files !== null || !place.listing.isOutage) return;
        outage.since ??= clock.elapsed();
        if (clock.elapsed() - outage.since >= OUTAGE_WAIT_MS) return;
        await clock.sleep(OUTAGE_POLL_MS, signal);
      }
    });
    await catchUpFully(context, signal);
    // The target is to have each commit and each partition that was listed.
    if (transactions !== undefined) await outbox.streamReaches(history.position, signal);
    for (const { table, partitions } of pieces) partitionCache.learn(history, begunAt, table, partitions);
    // Judged and sent in one step, so that no event's listing can come between the two.
    const changes = pieces.flatMap((piece) => changesOf(context, piece, begunAt, options));
    pieces = [];
    const batches = changes.length > 0 ? chunksByWeight(changes, FILES_PER_BATCH, filesIn) : [];
    await Promise.all(batches.map((batch) => outbox.send({ type: "SWEEP", changes: batch })));
    await pace.endStep(signal);
  };
  for await (const table of tables) {
    const begin = sourceFormatOf(table).beginSweep(context, table);
    for await (const piece of piecesOf(context, table, pace)) {
      pieces.push({ ...piece, begin });
      if (pieces.reduce((sum, { places }) => sum + places.length + 1, 0) >= pace.directories) await flush();
    }
    signal.throwIfAborted();
  }
  await flush();
}

/** `read` is given the event after which it begins, and can ask the history what has happened since. */
function fromNow(
  { history, outbox, source }: Context,
  signal: AbortSignal,
  read: (begunAt: bigint) => Promise<void>,
): Promise<void> {
  return history.keptDuring(async () => {
    const begunAt = await source.currentEventId();
    await outbox.streamReaches(begunAt, signal);
    await read(begunAt);
    await outbox.streamReaches(history.position, signal);
  });
}

async function sweepAll(context: Context, options: SweepOptions, begunAt: bigint, putOff: PutOff): Promise<void> {
  if (!options.only || !options.isRoutine) await recordGrants(context);
  await sweepDetails(context, options, begunAt);
  const names: TableNames = new Map();
  await sweepTables(context, options, begunAt, putOff.sift(sweptTables(context, options, names), options.pace));
  if (options.only) return;
  await sweepNames(context, options, names, begunAt);
  await recordUnseen(context);
}

/** During a sweep each altered partition is listed, and so not merged, which would slow a backlog down many times. */
async function letBacklogPass({ outbox, source }: Context, signal: AbortSignal): Promise<void> {
  for (let waits = 0; waits < MAX_BACKLOG_WAITS; waits++) {
    const eventId = await source.currentEventId();
    if (eventId - outbox.cursor.eventId <= SMALL_BACKLOG) return;
    await outbox.streamReaches(eventId, signal);
  }
}

async function sweepInSteps(context: Context, options: SweepOptions, putOff: PutOff): Promise<void> {
  const { pace, signal } = options;
  if (!putOff.isEmpty) await pace.beginSteps(signal);
  // Each few are read anew, since a sweep passes over much of a table that has changed after it began.
  while (!putOff.isEmpty)
    await fromNow(context, signal, (begunAt) =>
      sweepTables(context, options, begunAt, putOff.readSome(context, pace.directories)),
    );
}

/** The last part of a routine sweep by itself. */
export async function sweepTransactional(context: Context, given: Omit<SweepOptions, "outage">): Promise<void> {
  const [options, putOff] = [{ ...given, outage: {} }, new PutOff()];
  await letBacklogPass(context, options.signal);
  for await (const table of sweptTables(context, options, new Map()))
    if (formatOf(table).hasWriteIds) putOff.add(table);
  await sweepInSteps(context, options, putOff);
}

/** Reads every table and lists its directories, since files change without events, and events can be missed. */
export async function sweep(context: Context, given: Omit<SweepOptions, "outage">): Promise<void> {
  const options = { ...given, outage: {} };
  const { clock, commitWatches, partitionCache } = context;
  const { only, pace, signal } = options;
  const [startedAt, putOff] = [clock.elapsed(), new PutOff()];
  await letBacklogPass(context, signal);
  if (!only) await pace.lookAtLoad();
  await partitionCache.bypassedDuring(() =>
    fromNow(context, signal, (begunAt) => sweepAll(context, options, begunAt, putOff)),
  );
  if (!only) commitWatches.forgetBefore(startedAt);
  await sweepInSteps(context, options, putOff);
}
