import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import type { Table, TableName } from "../../libs/model/objects.ts";
import type { Side } from "../../libs/sandbox/info.ts";
import { listFiles } from "../../libs/storage/manifests.ts";
import { mapConcurrently } from "../../libs/support/async/concurrency.ts";
import { database, insertOnlyTable, partition } from "../../test/support/catalog.ts";
import type { Warehouses } from "../../test/support/warehouses.ts";

export const PARTITIONS_EACH = 20;
const FILE_BYTES = 1024;
const WRITERS = 8;
/** Reading a table by SQL takes about half a second. */
const TABLES_READ_BY_SQL = 4;
/** Half of this is added to each lag, so it must be small beside the least. */
const POLL_MS = 3;
const VISIBLE_LIMIT_MS = 600_000;

export const range = (length: number): number[] => Array.from({ length }, (_, index) => index);

export async function newDatabase(hive: Warehouses): Promise<string> {
  const name = `bench${randomBytes(4).toString("hex")}`;
  await hive.metastores.source.createDatabase(database(name));
  return name;
}

export interface Commit {
  table: string;
  writeId: bigint;
}

/** A source database of insert-only tables with 20 partitions each, and one file of 1 KiB in each of those. */
export class Warehouse {
  private rows = 0;
  private commits = 0;

  private constructor(
    private readonly hive: Warehouses,
    readonly database: string,
    private readonly tables: Table[],
  ) {}

  static async make(hive: Warehouses, tableCount: number): Promise<Warehouse> {
    const database = await newDatabase(hive);
    const tables = await mapConcurrently(range(Math.ceil(tableCount)), WRITERS, (index) =>
      hive.create(insertOnlyTable({ database, table: `t${index}` }, { partitionedBy: ["day"] })),
    );
    const warehouse = new Warehouse(hive, database, tables);
    await mapConcurrently(tables, WRITERS, (table) => warehouse.fill(table));
    return warehouse;
  }

  /** One transaction, of three events, that writes one file. The tables and their partitions take turns. */
  async commit(): Promise<Commit> {
    const { hive, tables } = this;
    const number = this.commits++;
    const table = tables[number % tables.length] as Table;
    const day = String(Math.floor(number / tables.length) % PARTITIONS_EACH);
    const transaction = await hive.writers.source.openTransaction();
    const writeId = await hive.writeDelta(transaction, table, this.nextRow(), { partition: day });
    await hive.writers.source.commit(transaction);
    return { table: table.tableName, writeId };
  }

  async commitMany(count: number): Promise<void> {
    await mapConcurrently(range(count), WRITERS, () => this.commit());
  }

  /** Asks the target's metastore, as a reader does. */
  async becomesVisible(replica: string, { table, writeId }: Commit): Promise<void> {
    for (const deadline = Date.now() + VISIBLE_LIMIT_MS; Date.now() < deadline; await sleep(POLL_MS)) {
      const { highest, open, aborted } = await this.hive.metastores.target.writeIds({ database: replica, table });
      if (highest >= writeId && ![...open, ...aborted].includes(writeId)) return;
    }
    assert.fail(`The write id ${writeId} of ${table} did not arrive.`);
  }

  /**
   * Compares every table's partitions, valid write ids, and files' names and lengths; and a few tables' rows by SQL.
   * A table that the target has compacted has other files, so it is always judged by its rows.
   */
  async check(replica: string): Promise<void> {
    const { hive } = this;
    const describe = async (side: Side, name: TableName) => {
      const files = await listFiles(hive.storage, await hive.locationOf(side, name));
      return {
        partitions: (await hive.metastores[side].partitionNames(name)).sort(),
        writeIds: await hive.metastores[side].writeIds(name),
        files: files.map(({ path, length }) => `${path} ${length}`).sort(),
      };
    };
    await mapConcurrently(this.tables, 4, async ({ tableName: table }, index) => {
      const source = await describe("source", { database: this.database, table });
      const target = await describe("target", { database: replica, table });
      const isCompacted = target.files.some((file) => file.includes("/base_"));
      assert(source.files.length >= PARTITIONS_EACH);
      assert.deepEqual(isCompacted ? { ...target, files: source.files } : target, source);
      if (!isCompacted && index % Math.ceil(this.tables.length / TABLES_READ_BY_SQL) !== 0) return;
      const rows = await hive.rows("source", `${this.database}.${table}`);
      assert.equal(rows.length, source.files.length);
      assert.deepEqual(await hive.rows("target", `${replica}.${table}`), rows);
    });
  }

  private nextRow(): string {
    return `${`${this.rows++},`.padEnd(FILE_BYTES - 1, "x")}\n`;
  }

  private async fill(table: Table): Promise<void> {
    const { hive } = this;
    const days = range(PARTITIONS_EACH).map(String);
    const name = { database: this.database, table: table.tableName };
    await hive.metastores.source.addPartitions(
      name,
      days.map((day) => partition(table, [day])),
    );
    const transaction = await hive.writers.source.openTransaction();
    for (const day of days)
      await hive.writeDelta(transaction, table, this.nextRow(), { partition: day, recorded: false });
    await hive.writers.source.commit(transaction);
  }
}
