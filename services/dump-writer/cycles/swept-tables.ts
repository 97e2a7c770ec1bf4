// Which tables and directories a sweep looks at, and in which order.

import { layoutOf } from "../../../libs/catalog/replicas/definitions.ts";
import { refusalOf } from "../../../libs/catalog/replicas/reshape.ts";
import { formatOf, reasonToPassOver } from "../../../libs/formats/formats.ts";
import type { Listing } from "../../../libs/formats/listing.ts";
import type { SweepReading } from "../../../libs/formats/source-format.ts";
import { isListedByPartition } from "../../../libs/model/commit-logs/logged-tables.ts";
import { databaseName, keyOf, nameOf } from "../../../libs/model/names.ts";
import type { Partition, Table, TableName } from "../../../libs/model/objects.ts";
import { partitionNameIn } from "../../../libs/model/partition-name.ts";
import { inScope } from "../../../libs/model/scope.ts";
import { isPartitioned } from "../../../libs/model/tables.ts";
import { chunksOf } from "../../../libs/support/async/concurrency.ts";
import { isUnavailable } from "../../../libs/support/async/retry.ts";
import { messageOf } from "../../../libs/support/errors/errors.ts";
import { type Context, TABLES_PER_CALL } from "../context.ts";
import { DIRECTORIES_PER_STEP, type SweepPace } from "./pace.ts";

/** Some of one table's directories, or why they could not be found. */
export interface Piece {
  table: Table;
  part: number;
  isLast: boolean;
  /** Of the whole table. */
  partitionCount: number;
  partitions: Partition[];
  places: {
    partition: string;
    location: string | undefined;
    layout?: string;
    listing?: Listing & { pending?: string[] };
  }[];
  reading?: SweepReading;
  dependence?: string;
  failure?: string;
}

export interface SweepOptions {
  round: bigint;
  /** Only this table. */
  only: TableName | null;
  /** Keys of the tables and databases to leave out. */
  except: Set<string>;
  /** No command is waiting for it. */
  isRoutine: boolean;
  pace: SweepPace;
  /** When a storage first failed to answer. */
  outage: { since?: number };
  signal: AbortSignal;
}

/** For each database, some of its tables. */
export type TableNames = Map<string, Set<string>>;

/** The transactional tables that a sweep checks last. */
export class PutOff {
  private readonly tables: (TableName & { directories: number })[] = [];

  get isEmpty(): boolean {
    return this.tables.length === 0;
  }

  add(table: Table): void {
    this.tables.push({ ...nameOf(table), directories: isPartitioned(table) ? DIRECTORIES_PER_STEP : 2 });
  }

  /** Keeps those that are to give way, and gives the others. */
  async *sift(tables: AsyncIterable<Table>, pace: SweepPace): AsyncIterable<Table> {
    for await (const table of tables) {
      if (formatOf(table).hasWriteIds && pace.shouldGiveWay) this.add(table);
      else yield table;
    }
  }

  /** Takes the next few of one database, with about that many directories. One that has been replaced is the stream's. */
  async *readSome(context: Context, directories: number): AsyncIterable<Table> {
    const [names, database] = [[] as string[], this.tables[0]?.database ?? ""];
    let room = directories;
    for (const next of this.tables) {
      if (room <= 0 || next.database !== database) break;
      room -= next.directories;
      names.push(next.table);
    }
    this.tables.splice(0, names.length);
    for (const table of await context.source.tables(database, names))
      if (formatOf(table).hasWriteIds && !reasonToPassOver(context, table)) yield table;
  }
}

/** `names` gets, for each database, the tables that are to have a replica. */
export async function* sweptTables(
  context: Context,
  { only, except }: SweepOptions,
  names: TableNames,
): AsyncIterable<Table> {
  const { policy, source } = context;
  for (const database of only ? [only.database] : await source.databaseNames()) {
    if (!inScope(policy, databaseName(database))) continue;
    const isLeftOut = except.has(keyOf(databaseName(database)));
    const found = isLeftOut ? [] : only ? [only.table] : await source.tableNames(database);
    const present = new Set(found.filter((table) => inScope(policy, { database, table })));
    names.set(database, present);
    for (const chunk of chunksOf(
      [...present].filter((table) => !except.has(keyOf({ database, table }))),
      TABLES_PER_CALL,
    )) {
      for (const table of await source.tables(database, chunk)) {
        if (reasonToPassOver(context, table)) {
          // After a failback, what the target has under that name may be the original. A refused table keeps its replica.
          if (!policy.reversal && !refusalOf(policy, table)) present.delete(nameOf(table).table);
        } else yield table;
      }
    }
  }
}

export async function* piecesOf({ source }: Context, table: Table, pace: SweepPace): AsyncIterable<Piece> {
  const whole = { table, part: 0, isLast: true, partitionCount: 0, partitions: [], places: [] };
  const { hasData } = formatOf(table);
  const own = hasData && !isListedByPartition(table) ? [{ partition: "", location: table.sd?.location }] : [];
  try {
    const all = isPartitioned(table) ? await source.partitionNames(nameOf(table)) : [];
    const left = hasData && own.length === 0 ? [...all] : [];
    if (left.length === 0) yield { ...whole, partitionCount: all.length, places: own };
    for (let part = 0; left.length > 0; part++) {
      const partitions = await source.partitions(nameOf(table), left.splice(0, pace.directories));
      const places = partitions.map((found) => ({
        partition: partitionNameIn(table, found),
        location: found.sd?.location,
        layout: layoutOf(found),
      }));
      yield { table, part, isLast: left.length === 0, partitionCount: all.length, partitions, places };
    }
  } catch (error) {
    if (isUnavailable(error)) throw error;
    yield { ...whole, failure: `Its sweep failed: ${messageOf(error)}` };
  }
}
