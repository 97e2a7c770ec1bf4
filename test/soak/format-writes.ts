import { setTimeout as sleep } from "node:timers/promises";
import type { Side } from "../../libs/sandbox/info.ts";
import { externalTable } from "../support/catalog.ts";
import { createHudiTable, startHudi } from "../support/hudi.ts";
import type { Random } from "../support/random.ts";
import type { Warehouses } from "../support/warehouses.ts";

const PAUSE_MS = 300;
const ON_READ = "'write.delete.mode' = 'merge-on-read', 'write.update.mode' = 'merge-on-read'";
const ICEBERG = { iceberg1: 1, iceberg2: 2, iceberg3: 3 };
const READ_BY_HIVE = ["ledger", "days", "recent"];

const delta = (location: string): string => `spark_catalog.delta.\`${location}\``;

/** SQL on a table of each format that Thrift cannot write: full ACID and external by Hive, and the others by Spark. */
export class FormatWrites {
  /** How many statements each table has had. */
  readonly counts: Record<string, number> = {};
  private lastId = 10;

  private constructor(
    private readonly hive: Warehouses,
    private readonly hudi: Awaited<ReturnType<typeof startHudi>>,
    readonly database: string,
    /** Where all but the ACID tables lie. */
    readonly home: string,
    private readonly random: Random,
  ) {}

  static async make(hive: Warehouses, database: string, random: Random): Promise<FormatWrites> {
    const [hudi, home] = [await startHudi(hive.info), `${hive.info.roots.source}/lake/${database}`];
    await hive.sql(
      "source",
      `create database ${database}`,
      `use ${database}`,
      "create table ledger (id int, amount int) stored as orc tblproperties ('transactional' = 'true')",
      `create external table days (id int) partitioned by (day string) location '${home}/days'`,
      "create view recent as select * from ledger",
    );
    for (const [table, version] of Object.entries(ICEBERG))
      await hive.spark(
        "source",
        `create table ${database}.${table} using iceberg partitioned by (day) location '${home}/${table}'
         tblproperties ('format-version' = '${version}'${version > 1 ? `, ${ON_READ}` : ""})
         as select id, 0 as amount, 'mon' as day from range(0, 10, 1, 1)`,
      );
    await hive.spark(
      "source",
      `create table ${delta(`${home}/delta`)} using delta partitioned by (day)
       tblproperties ('delta.enableDeletionVectors' = 'true', 'delta.checkpointInterval' = '3')
       as select id, 0 as amount, 'mon' as day from range(0, 10, 1, 1)`,
    );
    await hudi.spark(createHudiTable("hudi", `${home}/hudi`), "insert into hudi values (1, 0, 'mon'), (2, 0, 'tue')");
    for (const table of ["delta", "hudi"]) {
      const parameters = { "spark.sql.sources.provider": table };
      await hive.create(externalTable({ database, table }, { location: `${home}/${table}`, parameters }));
    }
    return new FormatWrites(hive, hudi, database, home, random);
  }

  /** Writes for as long as `work` takes. */
  async during<Result>(work: () => Promise<Result>): Promise<Result> {
    let isOver = false;
    const writing = (async () => {
      while (!isOver) await Promise.all([this.step(), sleep(PAUSE_MS)]);
    })();
    const working = work().finally(() => {
      isOver = true;
    });
    return (await Promise.all([working, writing]))[0];
  }

  async contents(side: Side, database = this.database): Promise<Record<string, string[]>> {
    const { hive } = this;
    const locationOf = (table: string) => hive.locationOf(side, { database, table });
    const bySpark = async (table: string) => (await hive.spark(side, `select * from ${table}`)).sort();
    const contents: Record<string, string[]> = {};
    for (const table of READ_BY_HIVE) contents[table] = await hive.rows(side, `${database}.${table}`);
    for (const table of Object.keys(ICEBERG)) {
      const snapshots = await hive.spark(side, `select snapshot_id from ${database}.${table}.snapshots`);
      contents[table] = [...(await bySpark(`${database}.${table}`)), ...snapshots.sort()];
    }
    contents.delta = await bySpark(delta(await locationOf("delta")));
    contents.hudi = (await this.hudi.read(await locationOf("hudi"))).split(",");
    return contents;
  }

  close(): Promise<void> {
    return this.hudi.stop();
  }

  private async step(): Promise<unknown> {
    const { database, hive, home, hudi, random } = this;
    const table = random.pick(["ledger", "days", "delta", "hudi", ...Object.keys(ICEBERG)]);
    this.counts[table] = (this.counts[table] ?? 0) + 1;
    const [id, day, some] = [++this.lastId, random.pick(["mon", "tue"]), `id % 4 = ${random.below(4)}`];
    const name = table === "delta" ? delta(`${home}/delta`) : table === "hudi" ? table : `${database}.${table}`;
    const kind = random.weighted({ insert: 5, update: 2, delete: 1, maintain: 1.5 });
    const change = {
      insert: `insert into ${name} values (${id}, 0${table === "ledger" ? "" : `, '${day}'`})`,
      update: `update ${name} set amount = ${id} where ${some}`,
      delete: `delete from ${name} where ${some} and id > 2`,
      // Hudi compacts, cleans and archives as it writes.
      maintain: `update ${name} set amount = ${id}`,
    }[kind];
    if (table === "hudi") return hudi.spark(change);
    if (table === "days") {
      const how = kind === "insert" ? "into" : "overwrite table";
      return hive.sql("source", `insert ${how} ${name} partition (day = '${day}') values (${id})`);
    }
    if (kind !== "maintain") return table === "ledger" ? hive.sql("source", change) : hive.spark("source", change);
    if (table === "ledger")
      return hive.sql("source", `alter table ${name} compact 'major'`).catch((error: unknown) => {
        // Hive queues one at a time.
        if (!String(error).includes("Compaction is already scheduled")) throw error;
      });
    if (table === "delta") return hive.spark("source", `optimize ${name}`);
    return hive.spark(
      "source",
      `call system.rewrite_data_files(table => '${name}', options => map('rewrite-all', 'true'))`,
      `call system.expire_snapshots(table => '${name}', older_than => timestamp '9999-01-01 00:00:00', retain_last => 2)`,
    );
  }
}
