import { expect, test } from "vitest";
import { freePort } from "../../libs/sandbox/ports.ts";
import { dirtied } from "../support/deployment.ts";
import { deploy, hive } from "../support/end-to-end.ts";
import { startOwnRedis } from "../support/own-redis.ts";

const KINDS = {
  plain: "tblproperties ('external.table.purge' = 'true')",
  ledger: "tblproperties ('transactional' = 'true', 'transactional_properties' = 'insert_only')",
  acid: "stored as orc tblproperties ('transactional' = 'true')",
};
const TABLES = Object.keys(KINDS);
const forEach = (statement: (table: string) => string) => TABLES.map(statement);
const create = (table: string, columns: string) =>
  `create ${table === "plain" ? "external" : ""} table ${table} (${columns}) partitioned by (day string) ${KINDS[table as "acid"]}`;

test.for(["the local disk", "HDFS", "S3"])(
  "on %s, each mistake is undone with the source and Redis gone",
  async (kind) => {
    const redis = await startOwnRedis(() => []);
    const { skep } = await deploy();
    const rootOf = (side: "source" | "target") =>
      ({
        "the local disk": `file://${skep.directory}/${side}`,
        HDFS: `${hive.info.roots[side]}/${skep.prefix}`,
        S3: `${hive.info.s3?.roots[side]}/${skep.prefix}`,
      })[kind];
    const [database, rescue] = [`${skep.prefix}_sales`, `rescue_${skep.prefix}`];
    const createDatabase = (side: "source" | "target", name: string) =>
      hive.sql(
        side,
        `create database ${name} location '${rootOf(side)}/${name}/external' managedlocation '${rootOf(side)}/${name}/managed'`,
      );
    const policy = { externalBaseDir: `${rootOf("target")}/replica`, brake: "off" };
    const settings = { staging: `${rootOf("target")}/staging`, redis: { url: `redis://127.0.0.1:${redis.port}` } };
    skep.configure(policy, settings);
    await Promise.all([
      createDatabase("source", database),
      createDatabase("target", database),
      createDatabase("target", rescue),
    ]);
    const sql = (...statements: string[]) => hive.sql("source", `use ${database}`, ...statements);
    const running = skep.start("run");
    await skep.wait();

    const moments: { label: string; when: string[]; contents: Record<string, string[]> }[] = [];
    /** Notes what SQL gives on the source, and then makes the mistake. */
    async function mistake(label: string, ...statements: string[]) {
      await skep.wait();
      const contents = await hive.contents("source", database);
      const byEvent = ["--before-event", String((await hive.metastores.source.currentEventId()) + 1n)];
      moments.push({ label, contents, when: moments.length % 2 ? byEvent : ["--at", new Date().toISOString()] });
      await sql(...statements);
    }
    await sql(
      ...forEach((table) => create(table, "id int")),
      ...forEach((table) => `insert into ${table} values (1, 'mon'), (2, 'mon'), (3, 'tue'), (4, 'wed')`),
    );
    await mistake(
      "overwrite",
      ...forEach((table) => `insert overwrite table ${table} partition (day = 'mon') values (5)`),
    );
    await mistake("drop_partition", ...forEach((table) => `alter table ${table} drop partition (day = 'tue') purge`));
    await mistake("deletion", "delete from acid where id = 4", "alter table plain replace columns (other string)");
    await mistake("truncation", ...forEach((table) => `truncate table ${table} partition (day = 'mon')`));
    await mistake(
      "drop_table",
      ...forEach((table) => `drop table ${table} purge`),
      ...forEach((table) => create(table, "id int, note string")),
      ...forEach((table) => `insert into ${table} partition (day = 'mon') values (6, 'new')`),
    );
    await mistake("drop_database", `drop database ${database} cascade`);
    await skep.wait();
    expect(await hive.metastores.target.database(database)).toBeUndefined();
    await running.stop();
    expect(dirtied(running.output.stderr)).toEqual([`${database}.plain: Dirty: Its columns were changed.`]);

    await redis.kill();
    skep.configure(policy, { ...settings, source: { metastore: `thrift://127.0.0.1:${await freePort()}` } });
    await Promise.all(
      moments.flatMap(({ label, when }) =>
        TABLES.map((table) =>
          skep.report("restore", `${database}.${table}`, ...when, "--as", `${rescue}.${table}_${label}`),
        ),
      ),
    );
    const expected = moments.flatMap(({ label, contents }) => TABLES.map((one) => [`${one}_${label}`, contents[one]]));
    const restored = await hive.contents("target", rescue);
    expect(restored).toEqual(Object.fromEntries(expected));
    expect(restored.acid_deletion).toEqual(["4\twed", "5\tmon", "day=mon", "day=wed"]);
    expect(restored.plain_drop_database).toEqual(["6\tnew\tmon", "day=mon"]);

    await hive.sql("target", `update ${rescue}.acid_deletion set id = 7 where id = 5`);
    expect(await hive.rows("target", `${rescue}.acid_deletion`)).toEqual(["4\twed", "7\tmon"]);
  },
);
