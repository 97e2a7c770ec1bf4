// Lets Spark append to and overwrite Parquet tables, which logs no event, and waits for a timed sweep to bring each.
// It needs a Python with pyspark 4 (--python), and Hive 4.2's jars, which a sandbox has fetched.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { isDeepStrictEqual, parseArgs } from "node:util";
import { onSandbox } from "../../bench/support/sandbox.ts";
import { listFiles } from "../../libs/storage/manifests.ts";
import { launch } from "../support/deployment.ts";
import { eventually } from "../support/warehouses.ts";

const { values } = parseArgs({ options: { python: { type: "string", default: "python3" }, jars: { type: "string" } } });
assert(values.jars, "--jars names the directory of Hive's jars: hive-*/lib in Skep's cache");
const SWEEP_EVERY_MS = 5_000;
const SPARK_LIMIT_MS = 300_000;

await onSandbox(async (hive, skep, info) => {
  const database = skep.prefix;
  const script = fileURLToPath(new URL("spark-sql.py", import.meta.url));
  const spark = launch(values.python, [script, info.metastores.source, values.jars as string], {
    cwd: skep.directory,
    env: { SPARK_LOCAL_IP: "127.0.0.1" },
  });
  let sent = 0;
  async function run(statement: string): Promise<void> {
    sent++;
    spark.child.stdin?.write(`${statement}\n`);
    await eventually(
      statement,
      async () => {
        assert.equal(spark.child.exitCode, null, spark.output.stderr.slice(-3000));
        return spark.output.stdout.match(/^done$/gm)?.length === sent;
      },
      SPARK_LIMIT_MS,
    );
  }
  const manifest = async (side: "source" | "target", table: string) =>
    (await listFiles(hive.storage, await hive.locationOf(side, { database, table })))
      // Spark leaves it beside the partitions, where no reader looks and nothing is replicated.
      .filter(({ path }) => path !== "_SUCCESS")
      .map(({ path, length }) => `${path} ${length}`)
      .sort();

  try {
    const root = `${info.roots.source}/spark/${database}`;
    await hive.sql(
      "source",
      `create external table ${database}.days (id int) partitioned by (day string) stored as parquet location '${root}/days'`,
      `create external table ${database}.plain (id int) stored as parquet location '${root}/plain'`,
    );
    await run(`insert into ${database}.days partition (day = 'a') values (1)`);
    await run(`insert into ${database}.plain values (1)`);
    skep.configure({ sweepEvery: `${SWEEP_EVERY_MS}ms` });
    skep.startServices();
    await skep.wait();

    for (const [table, statement] of [
      ["days", "insert into $ partition (day = 'a') values (2)"],
      ["days", "insert into $ values (3, 'a')"],
      ["days", "insert overwrite $ partition (day = 'a') values (4)"],
      ["days", "insert overwrite $ values (5, 'a')"],
      ["plain", "insert into $ values (6)"],
      ["plain", "insert overwrite $ values (7)"],
    ] as const) {
      const [before, eventId] = [
        await hive.rows("target", `${database}.${table}`),
        await hive.metastores.source.currentEventId(),
      ];
      await run(statement.replace("$", `${database}.${table}`));
      const [writtenAt, wanted] = [performance.now(), await manifest("source", table)];
      await eventually("a sweep", async () => {
        await sleep(100);
        return isDeepStrictEqual(await manifest("target", table), wanted);
      });
      const seconds = Math.round((performance.now() - writtenAt) / 100) / 10;
      const logged = (await hive.metastores.source.notifications(eventId, 1_000)).filter(
        ({ dbName }) => dbName === database,
      );
      const rows = await hive.rows("target", `${database}.${table}`);
      assert.deepEqual(rows, await hive.rows("source", `${database}.${table}`));
      assert.notDeepEqual(rows, before);
      console.log(
        JSON.stringify({
          statement: statement.replace("$", table),
          events: logged.map(({ eventType }) => eventType),
          seconds,
          rows,
        }),
      );
    }
  } finally {
    spark.child.stdin?.end();
    await spark.ended;
  }
});
