// Times the bootstrap of an Iceberg table beside Iceberg's own way, and then small commits.
import assert from "node:assert/strict";
import { copyFileSync, mkdirSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { runSql } from "../../libs/sandbox/sql.ts";
import { dirtied } from "../../test/support/deployment.ts";
import { onSandbox } from "../support/sandbox.ts";
import { median } from "../support/statistics.ts";
import { usageOf } from "../support/usage.ts";

const FILES = Number(process.argv[2] ?? 100);
const COMMITS = 10;
const LIMIT_MS = 1_100_000;

const secondsOf = async (work: () => Promise<unknown>): Promise<number> => {
  const startedAt = performance.now();
  await work();
  return Math.round(performance.now() - startedAt) / 1000;
};

await onSandbox(
  async (hive, skep, info) => {
    const spark = (side: "source" | "target", ...sql: string[]) =>
      runSql(info, side, sql, { spark: true, timeoutMs: LIMIT_MS });
    const [database, root] = [skep.prefix, join(info.directory, skep.prefix)];
    const [name, home, own] = [{ database, table: "orders" }, `${root}/source/orders`, `${root}/own/orders`];
    const table = `${database}.orders`;
    await spark(
      "source",
      `create table ${database}.seed using iceberg location 'file:${root}/seed' as select 1L as id`,
    );
    const seed = readdirSync(`${root}/seed/data`).find((file) => file.endsWith(".parquet")) ?? "";
    mkdirSync(`${home}/data`, { recursive: true });
    for (let index = 0; index < FILES; index++)
      copyFileSync(`${root}/seed/data/${seed}`, `${home}/data/${index}.parquet`);
    await spark(
      "source",
      `drop table ${database}.seed`,
      `create table ${table} (id bigint) using iceberg location 'file:${home}'`,
      `call system.add_files(table => '${table}', source_table => '\`parquet\`.\`file:${home}/data\`', parallelism => 4)`,
    );

    const icebergSeconds = await secondsOf(async () => {
      const [row = ""] = await spark(
        "source",
        `call system.rewrite_table_path('${table}', 'file:${home}', 'file:${own}')`,
      );
      const [version, list = ""] = row.split("\t");
      for (const line of readFileSync(list.replace(/^file:/, ""), "utf8")
        .trim()
        .split("\n")) {
        const [from = "", to = ""] = line.split(",").map((uri) => uri.replace(/^file:/, ""));
        mkdirSync(dirname(to), { recursive: true });
        copyFileSync(from, to);
      }
      await spark(
        "target",
        `create namespace own_${database}`,
        `call system.register_table('own_${table}', 'file:${own}/metadata/${version}')`,
      );
    });

    skep.configure({ sweepEvery: "1h", externalBaseDir: `file://${root}/replica` });
    const running = skep.start("run");
    const snapshotOn = async (side: "source" | "target") =>
      (await hive.metastores[side].table(name))?.parameters?.get("current-snapshot-id");
    const arrives = async (id: string | undefined): Promise<void> => {
      for (const deadline = Date.now() + LIMIT_MS; (await snapshotOn("target")) !== id; await sleep(10))
        assert(Date.now() < deadline);
    };
    const skepSeconds = await secondsOf(async () => arrives(await snapshotOn("source")));
    await skep.report("wait", "--timeout", "180s");

    const lags: number[] = [];
    while (lags.length < COMMITS) {
      await spark("source", `insert into ${table} values (2)`);
      lags.push(await secondsOf(async () => arrives(await snapshotOn("source"))));
    }
    assert.deepEqual(await spark("target", `select count(*) from ${table}`), [String(FILES + COMMITS)]);
    assert.deepEqual(dirtied(running.output.stderr), []);
    const { megabytes } = usageOf(running);
    console.log(
      JSON.stringify({
        files: FILES,
        icebergSeconds,
        skepSeconds,
        lag: median(lags),
        worstLag: Math.max(...lags),
        megabytes,
      }),
    );
  },
  { hasSpark: true },
);
