import pLimit from "p-limit";
import pg from "pg";
import { connectMetastore } from "../../libs/catalog/hive/client/thrift-metastore.ts";
import type { Metastore } from "../../libs/catalog/metastore.ts";
import { parseConfig } from "../../libs/config/load-config.ts";
import type { Table, TableName } from "../../libs/model/objects.ts";
import { sandboxConfig } from "../../libs/sandbox/config.ts";
import { forBothSides, type SandboxInfo, type Side } from "../../libs/sandbox/info.ts";
import { runSql } from "../../libs/sandbox/sql.ts";
import { listFiles } from "../../libs/storage/manifests.ts";
import { openStorage } from "../../libs/storage/open-storage.ts";
import type { Storage } from "../../libs/storage/storage.ts";
import { deltaDirectory } from "./catalog.ts";
import { connectWriter, type HiveWriter } from "./hive-writer.ts";

const POLL_MS = 50;
/** HDFS sets a whole block's space aside for each file that is being written, and the sandbox's disk is small. */
const fewAtOnce = pLimit(16);

/** Gives the first result that is neither undefined nor false. */
export async function eventually<Result>(
  what: string,
  look: () => Promise<Result | undefined | false>,
  limitMs = 90_000,
): Promise<Result> {
  for (const deadline = Date.now() + limitMs; Date.now() < deadline; ) {
    const result = await look();
    if (result !== undefined && result !== false) return result;
    await new Promise((resolve) => setTimeout(resolve, POLL_MS));
  }
  throw new Error(`Gave up waiting for ${what}.`);
}

export interface DeltaOptions {
  /** The value of the table's one partition key. */
  partition?: string;
  directory?: (writeId: bigint) => string;
  /** False stands for a writer that has DML events off. */
  recorded?: boolean;
}

/** The sandbox's two warehouses, as their users see them. */
export class Warehouses {
  readonly metastores: Record<Side, Metastore>;
  readonly writers: Record<Side, HiveWriter>;
  readonly storage: Storage;

  constructor(readonly info: SandboxInfo) {
    const { metastores } = info;
    this.metastores = forBothSides((side) =>
      connectMetastore({ uris: [metastores[side]], timeoutMs: 60_000, connections: 8 }, side),
    );
    this.writers = forBothSides((side) => connectWriter(metastores[side]));
    this.storage = openStorage(parseConfig(sandboxConfig(info), "the sandbox").storage);
  }

  sql(side: Side, ...statements: string[]): Promise<string[]> {
    return runSql(this.info, side, statements);
  }

  spark(side: Side, ...statements: string[]): Promise<string[]> {
    return runSql(this.info, side, statements, { spark: true });
  }

  /** Sorted here, since ORDER BY would start a job. */
  async rows(side: Side, table: string): Promise<string[]> {
    return (await this.sql(side, `select * from ${table}`)).sort();
  }

  /** The rows of every table and view in a database, and the partitions. */
  async contents(side: Side, database: string, except: string[] = []): Promise<Record<string, string[]>> {
    const contents: Record<string, string[]> = {};
    for (const table of await this.sql(side, `show tables in ${database}`)) {
      if (except.includes(table)) continue;
      const partitions = await this.metastores[side].partitionNames({ database, table });
      contents[table] = [...(await this.rows(side, `${database}.\`${table}\``)), ...partitions.sort()];
    }
    return contents;
  }

  async locationOf(side: Side, name: TableName): Promise<string> {
    const location = (await this.metastores[side].table(name))?.sd?.location;
    if (location === undefined) throw new Error(`The ${side} has no ${name.database}.${name.table}.`);
    return location;
  }

  /** The paths of a table's files. */
  async files(side: Side, name: TableName): Promise<string[]> {
    return (await listFiles(this.storage, await this.locationOf(side, name))).map(({ path }) => path).sort();
  }

  write(uri: string, text: string): Promise<void> {
    return fewAtOnce(() => this.storage.write(uri, Buffer.from(text)));
  }

  /** Creates it on the source, and gives it as stored. */
  async create(table: Table): Promise<Table> {
    await this.metastores.source.createTable(table);
    return (await this.metastores.source.table({ database: table.dbName, table: table.tableName })) as Table;
  }

  /** Writes text rows to an insert-only table of the source, in an open transaction. Gives the write id. */
  async writeDelta(transaction: bigint, table: Table, rows: string, options: DeltaOptions = {}): Promise<bigint> {
    const { source: writer } = this.writers;
    const name = { database: table.dbName, table: table.tableName };
    const writeId = await writer.allocateWriteId(transaction, name);
    const directory = (options.directory ?? deltaDirectory)(writeId);
    const { partition } = options;
    const below = partition === undefined ? "" : `/${table.partitionKeys?.[0]?.name}=${partition}`;
    const uri = `${table.sd?.location}${below}/${directory}/000000_0`;
    await this.write(uri, rows);
    if (options.recorded === false) return writeId;
    await writer.recordWrite(transaction, writeId, name, partition === undefined ? null : [partition], [
      { uri, directory },
    ]);
    return writeId;
  }

  /** Opens a transaction that holds the table's lock, as an insert does. */
  async begin(table: Table): Promise<bigint> {
    const transaction = await this.writers.source.openTransaction();
    await this.writers.source.lock(transaction, { database: table.dbName, table: table.tableName });
    return transaction;
  }

  async insert(table: Table, rows: string, options: DeltaOptions = {}): Promise<bigint> {
    const transaction = await this.writers.source.openTransaction();
    await this.writeDelta(transaction, table, rows, options);
    await this.writers.source.commit(transaction);
    return transaction;
  }

  /** The replays that a deployment has open on the target. */
  async replays(namespace: string): Promise<bigint[]> {
    const open = await this.metastores.target.openTransactions();
    return open.filter(({ user }) => user.startsWith(`skep:${namespace}:`)).map(({ id }) => id);
  }

  /** Any that a deployment leaves open on the target holds back its cleaner, which later tests wait for. */
  async abortTransactionsOf(namespace: string): Promise<void> {
    const { target } = this.metastores;
    for (const { id, user } of await target.openTransactions())
      if (user.split(":")[1] === namespace) await target.abortTransaction(id);
  }

  /** Runs SQL on a metastore's own database, to stand in for its cleaner, a fault or an administrator. */
  async backingSql(side: Side, text: string, values: unknown[] = []) {
    const client = new pg.Client({ connectionString: this.info.postgres?.[side] ?? fail(), query_timeout: 60_000 });
    await client.connect();
    return (await client.query(text, values).finally(() => client.end())).rows;
  }

  async close(): Promise<void> {
    const clients = [this.storage, ...Object.values(this.metastores), ...Object.values(this.writers)];
    await Promise.all(clients.map((client) => client.close()));
  }
}

function fail(): never {
  throw new Error("This test needs a sandbox that was started with --postgres.");
}
