import type { Change, PartitionImage } from "../../../libs/bus/messages/change.ts";
import { refusalOf } from "../../../libs/catalog/replicas/reshape.ts";
import { reasonToSkip } from "../../../libs/formats/formats.ts";
import { type Listing, summarizeProblems } from "../../../libs/formats/listing.ts";
import { dependenceOf, sourceFormatOf } from "../../../libs/formats/source.ts";
import { isListedByPartition } from "../../../libs/model/commit-logs/logged-tables.ts";
import { isTableName, keyOf, type Name } from "../../../libs/model/names.ts";
import type { Table, TableName } from "../../../libs/model/objects.ts";
import { countOf } from "../../../libs/model/packed.ts";
import { describeUnjudged, filteredTablesIn, NO_FILTERED_TABLE } from "../../../libs/model/partition-filter.ts";
import { partitionNameIn } from "../../../libs/model/partition-name.ts";
import { inScope } from "../../../libs/model/scope.ts";
import { isPartitioned, reasonToSkipDatabase } from "../../../libs/model/tables.ts";
import { chunksByWeight, chunksOf } from "../../../libs/support/async/concurrency.ts";
import { SkepError } from "../../../libs/support/errors/errors.ts";
import { StorageError } from "../../../libs/support/errors/storage-error.ts";
import { type Amount, amountOf, sum } from "../../../libs/transfer/sizes.ts";
import { type Context, FILES_PER_BATCH } from "../context.ts";
import { readFunctions, readStatistics } from "../details.ts";

const PARTITIONS_PER_PART = 500;
/** Partitions and files. */
const MOST_OUTSIDE_A_SLOT = 128;

export interface ResyncJob {
  name: Name;
  ticket: string;
  missingUri: string | undefined;
  signal: AbortSignal;
  /** Runs the reading that takes memory, a few tables at a time. */
  inSlot<Result>(work: () => Promise<Result>): Promise<Result>;
  setWaiting(text: string | undefined): Promise<void>;
  /** The files that have been listed so far. */
  amount: Amount;
}

/** A create, drop or rename hit the name. Its event makes the name dirty anew, or settles it. */
export class Overtaken extends Error {
  override readonly message = "It was overtaken by a create, drop or rename.";
}

async function send(context: Context, job: ResyncJob, change: Change, ...more: Change[]): Promise<void> {
  if (context.history.replacedAfter(change.eventId, job.name)) throw new Overtaken();
  job.signal.throwIfAborted();
  const seenThrough = context.history.position;
  await context.outbox.sendResync([change, ...more].map((one) => ({ ...one, seenThrough })));
}

async function readDatabase(context: Context, job: ResyncJob, eventId: bigint): Promise<void> {
  const { history, policy, source } = context;
  const { name, ticket } = job;
  const database = await source.database(name.database);
  const skipped = database && reasonToSkipDatabase(database);
  const found = database && !skipped ? await source.tableNames(name.database) : [];
  // A filter for a table that is not there is to be named.
  const tables = [...new Set([...found, ...filteredTablesIn(policy, name.database)])].filter((table) =>
    inScope(policy, { ...name, table }),
  );
  const functions = database && !skipped ? await readFunctions(context, name.database, false) : undefined;
  await history.catchUp();
  if (!database || !functions)
    return send(context, job, { kind: "EmptySnapshot", eventId, name, ticket, skipped: skipped ?? null });
  await send(
    context,
    job,
    { kind: "DatabaseSnapshot", eventId, name: name.database, ticket, database, tables },
    { ...functions, eventId },
  );
}

async function readTable(context: Context, job: ResyncJob, name: TableName, eventId: bigint): Promise<void> {
  const { history, policy, source } = context;
  const { ticket } = job;
  const { round } = context.sweeps;
  const found = inScope(policy, name) ? await source.table(name) : undefined;
  const skipped = found ? reasonToSkip(context, found) : policy.partitions?.has(keyOf(name)) ? NO_FILTERED_TABLE : null;
  if (found === undefined || skipped) {
    await history.catchUp();
    const isOutOfScope = !inScope(policy, name);
    return send(context, job, { kind: "EmptySnapshot", eventId, name, ticket, skipped: skipped ?? null, isOutOfScope });
  }
  const table: Table = found;
  const refusal = refusalOf(policy, table);
  if (refusal) throw new SkepError(refusal.problem, refusal.remedy);
  context.commitWatches.note(table);
  const reading = await sourceFormatOf(table).beginResync(context, table, { ...job, eventId });
  const partitionNames = isPartitioned(table) ? await source.partitionNames(name) : [];
  const chunks = chunksOf(partitionNames, PARTITIONS_PER_PART);
  const constraints = await source.constraints(name);
  const problems = [describeUnjudged(policy, table, partitionNames, context.clock.now()) ?? []].flat();
  const dependence = await dependenceOf(context, table);

  let part = 0;
  for (const [chunk, names] of (chunks.length > 0 ? chunks : [[]]).entries()) {
    const unsent = await job.inSlot(async () => {
      const partitions = names.length > 0 ? await source.partitions(name, names) : [];
      const statistics = await readStatistics(context, table, names);
      const owners = isListedByPartition(table) ? partitions : chunk === 0 ? [table] : [];
      const listings = await reading.list(owners.map(({ sd }) => sd?.location));
      if (history.replacedAfter(eventId, name)) throw new Overtaken();

      const own = isListedByPartition(table) ? undefined : listings[0];

      // A partition that cannot be listed is left out, and named. During an outage that would be all of them.
      const outage = listings.find((listing) => listing.files === null && listing.isOutage)?.problem;
      if (outage !== undefined) throw new StorageError("unavailable", outage, "The target's copy is left as it was.");
      const fatal = listings.find((listing) => listing.files === null && (reading.needsAll || own))?.problem;
      if (fatal !== undefined) throw new SkepError(fatal, "The target's copy is left as it was.");

      job.amount = sum(job.amount, amountOf(listings.map(({ files }) => files ?? [])));
      context.partitionCache.learn(history, eventId, table, partitions);
      const images = partitions.map((partition, index): PartitionImage => {
        const listing: Listing | undefined = isListedByPartition(table) ? listings[index] : { files: [] };
        const isReplaced = history.partitionReplacedAfter(eventId, name, partitionNameIn(table, partition));
        if (listing?.problem !== undefined && !isReplaced) problems.push(listing.problem);
        return { partition, files: isReplaced ? null : (listing?.files ?? null) };
      });
      const runs = chunksByWeight(images, FILES_PER_BATCH, ({ files }) => countOf(files ?? []));
      const parts = runs.map((run): Change => {
        const keys = new Set(["", ...run.map(({ partition }) => partitionNameIn(table, partition))]);
        return {
          kind: "TableSnapshot",
          eventId,
          ticket,
          part: part++,
          isLast: chunk >= chunks.length - 1 && run === runs.at(-1),
          table,
          files: (run === runs[0] && own?.files) || null,
          partitions: run,
          statistics: statistics.filter(({ partition }) => keys.has(partition)),
          constraints,
          round,
          problem: dependence ?? summarizeProblems(problems),
          ...reading.describe(),
        };
      });
      // It takes little memory, and the tables that are read meanwhile can share its batch.
      if (partitionNames.length + job.amount.files <= MOST_OUTSIDE_A_SLOT) return parts;
      for (const one of parts) await send(context, job, one);
      return [];
    });
    for (const one of unsent) await send(context, job, one);
  }
}

/**
 * Reads a name as it is now and sends it. The event id is taken first, as the watermark, and the stream is let pass
 * it: so a resync is never ahead of the events, and all of them that it may lack are replayed over it.
 */
export function readForResync(context: Context, job: ResyncJob): Promise<void> {
  const { history, outbox, source } = context;
  return history.keptDuring(async () => {
    const eventId = await source.currentEventId();
    await outbox.streamReaches(eventId, job.signal);
    const { name } = job;
    await (isTableName(name) ? readTable(context, job, name, eventId) : readDatabase(context, job, eventId));
  });
}
