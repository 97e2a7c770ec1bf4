// Times the bootstrap of an Iceberg table beside Iceberg's own way, and then small commits. Spark and Skep are both running.
import assert from "node:assert/strict";
import { copyFileSync, mkdirSync, readFileSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { runSql } from "../../libs/sandbox/sql.ts";
import { dirtied } from "../../test/support/deployment.ts";
import { createWithFiles } from "../support/iceberg-table.ts";
import { onSandbox } from "../support/sandbox.ts";
import { median } from "../support/statistics.ts";
import { usageOf } from "../support/usage.ts";

const FILES = Number(process.argv[2] ?? 100);
const ROUNDS = Number(process.argv[3] ?? 5);
/** Each adds one file to the table before its bootstrap. */
const EARLIER_COMMITS = Number(process.argv[4] ?? 0);
const COMMITS = 10;
const LIMIT_MS = 1_100_000;

const secondsOf = async (work: () => Promise<unknown>): Promise<number> => {
  const startedAt = performance.now();
  await work();
  return Math.round(performance.now() - startedAt) / 1000;
};

function copyListed(list: string): void {
  const made = new Set<string>();
  for (const line of readFileSync(list.replace(/^file:/, ""), "utf8")
    .trim()
    .split("\n")) {
    const [from = "", to = ""] = line.split(",").map((uri) => uri.replace(/^file:/, ""));
    if (made.size < made.add(dirname(to)).size) mkdirSync(dirname(to), { recursive: true });
    copyFileSync(from, to);
  }
}

await onSandbox(
  async (hive, skep, info) => {
    const spark = (side: "source" | "target", ...sql: string[]) =>
      runSql(info, side, sql, { spark: true, timeoutMs: LIMIT_MS });
    const [database, outside, root] = [skep.prefix, `own_${skep.prefix}`, join(info.directory, skep.prefix)];
    for (const side of ["source", "target"] as const) await spark(side, `create namespace ${outside}`);
    skep.configure({ sweepEvery: "1h", externalBaseDir: `file://${root}/replica` });
    const running = skep.start("run");
    await skep.wait();
    const arrives = async (table: string): Promise<void> => {
      const snapshotOn = async (side: "source" | "target") =>
        (await hive.metastores[side].table({ database, table }))?.parameters?.get("current-snapshot-id");
      const id = await snapshotOn("source");
      for (
        const deadline = Date.now() + LIMIT_MS;
        (await snapshotOn("target")) !== id;
        await sleep(FILES > 1_000 ? 50 : 10)
      )
        assert(Date.now() < deadline);
    };

    const rounds: { iceberg: number; copy: number; skep: number }[] = [];
    while (rounds.length < ROUNDS) {
      const table = `orders${rounds.length}`;
      const [home, own, hidden] = [`${root}/source/${table}`, `${root}/own/${table}`, `${outside}.${table}`];
      await createWithFiles((...sql) => spark("source", ...sql), hidden, home, FILES);
      for (let count = 0; count < EARLIER_COMMITS; count++) await spark("source", `insert into ${hidden} values (2)`);
      let copy = 0;
      const iceberg = await secondsOf(async () => {
        const [row = ""] = await spark(
          "source",
          `call system.rewrite_table_path('${hidden}', 'file:${home}', 'file:${own}')`,
        );
        const [version, list = ""] = row.split("\t");
        copy = await secondsOf(async () => copyListed(list));
        await spark("target", `call system.register_table('${hidden}', 'file:${own}/metadata/${version}')`);
      });
      rmSync(own, { recursive: true });
      // A table that comes into the policy's scope is bootstrapped.
      await spark("source", `alter table ${hidden} rename to ${database}.${table}`);
      rounds.push({ iceberg, copy, skep: await secondsOf(() => arrives(table)) });
      console.log(JSON.stringify(rounds.at(-1)));
    }

    const lags: number[] = [];
    while (lags.length < COMMITS) {
      await spark("source", `insert into ${database}.orders0 values (2)`);
      lags.push(await secondsOf(() => arrives("orders0")));
    }
    assert.deepEqual(await spark("target", `select count(*) from ${database}.orders0`), [
      String(FILES + EARLIER_COMMITS + COMMITS),
    ]);
    assert.equal(dirtied(running.output.stderr).length, ROUNDS);
    const [iceberg, copy, bootstrap] = (["iceberg", "copy", "skep"] as const).map((key) =>
      median(rounds.map((one) => one[key])),
    );
    const { megabytes } = usageOf(running);
    console.log(
      JSON.stringify({
        files: FILES,
        earlierCommits: EARLIER_COMMITS,
        iceberg,
        copy,
        bootstrap,
        lag: median(lags),
        lags,
        megabytes,
      }),
    );
    await running.stop();
    rmSync(root, { recursive: true });
  },
  { hasSpark: true },
);
