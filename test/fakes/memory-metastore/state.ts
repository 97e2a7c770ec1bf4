import type { Constraints } from "../../../libs/catalog/constraints.ts";
import type { Notification } from "../../../libs/catalog/event-log.ts";
import type { HiveFunction } from "../../../libs/catalog/functions.ts";
import { MetastoreError } from "../../../libs/catalog/metastore.ts";
import type { Grant, Role } from "../../../libs/catalog/rights/rights.ts";
import type { ColumnStatistics } from "../../../libs/catalog/statistics.ts";
import type { Compaction, PastCompaction, WriteRecord } from "../../../libs/catalog/transactions.ts";
import type { Database, Partition, Table, TableName } from "../../../libs/model/objects.ts";
import type { Storage } from "../../../libs/storage/storage.ts";
import type { Clock } from "../../../libs/support/clock/clock.ts";

export interface StoredTable {
  pastCompactions?: PastCompaction[];
  table: Table;
  grants?: Grant[];
  /** By partition name. */
  partitions: Map<string, Partition>;
  constraints: Constraints;
  /** By partition name, or "" for the table. */
  statistics: Map<string, ColumnStatistics[]>;
}

export interface StoredDatabase {
  database: Database;
  grants?: Grant[];
  tables: Map<string, StoredTable>;
  functions: Map<string, HiveFunction>;
}

/** One that is open or aborted. As in Hive, a committed transaction is one that is no longer listed. */
export interface Transaction {
  state: "open" | "aborted";
  user: string;
  host: string;
  /** The full names of the tables that it has locked. They outlast an abort, as Hive's TXN_COMPONENTS rows do. */
  locked: Set<string>;
  isReadOnly?: boolean;
  replay?: { scope: string; sourceTransaction: bigint };
}

/** A table's row in NEXT_WRITE_ID, and its rows in TXN_TO_WRITE_ID. */
export interface WriteIdRows {
  next: bigint;
  byTransaction: Map<bigint, bigint>;
}

export interface StoredCompaction extends Omit<Compaction, "partition"> {
  id: bigint;
  partition: string | null;
}

/** All that the metastore keeps in its backing database. It is plain data, so that a backup is a copy. */
export interface State {
  databases: Map<string, StoredDatabase>;
  roles: Map<string, Role>;
  lastTableId: bigint;
  log: Notification[];
  lastEventId: bigint;
  transactions: Map<bigint, Transaction>;
  lastTransaction: bigint;
  /** By full name. The table need not exist. */
  writeIds: Map<string, WriteIdRows>;
  writeRecords: Map<bigint, { loggedAt: bigint; records: WriteRecord[] }>;
  /** By the compactor's transaction. */
  compactions: Map<bigint, StoredCompaction>;
  lastCompaction: bigint;
}

export interface Server {
  clock: Pick<Clock, "now">;
  storage: Storage;
  root: string;
  extraFiles?: number;
  state: State;
}

export const CATALOG = "hive";

export function emptyState(): State {
  return {
    databases: new Map(),
    roles: new Map(),
    lastTableId: 0n,
    log: [],
    lastEventId: 0n,
    transactions: new Map(),
    lastTransaction: 0n,
    writeIds: new Map(),
    writeRecords: new Map(),
    compactions: new Map(),
    lastCompaction: 0n,
  };
}

export function refuse(exception: string, problem: string): never {
  throw new MetastoreError(exception, `The metastore refused: ${exception}: ${problem}.`, "Check the request.");
}

export function secondsNow({ clock }: Server): number {
  return Math.floor(clock.now() / 1000);
}

export function fullName({ database, table }: TableName): string {
  return `${database}.${table}`.toLowerCase();
}

export function nameOf({ dbName, tableName }: Table): TableName {
  return { database: dbName, table: tableName };
}

export function findDatabase({ state }: Server, name: string): StoredDatabase | undefined {
  return state.databases.get(name.toLowerCase());
}

export function findTable(server: Server, name: TableName): StoredTable | undefined {
  return findDatabase(server, name.database)?.tables.get(name.table.toLowerCase());
}

/** Hive's methods disagree on the exception for a missing object, so each caller names its own. */
export function requireDatabase(server: Server, name: string, exception: string): StoredDatabase {
  return findDatabase(server, name) ?? refuse(exception, `there is no database ${name}`);
}

export function requireTable(server: Server, name: TableName, exception: string): StoredTable {
  return findTable(server, name) ?? refuse(exception, `there is no table ${fullName(name)}`);
}
