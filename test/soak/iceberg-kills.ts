// Kills Skep while it carries Spark's commits to Iceberg tables, and reads the replica after each kill.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { renameSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { onSandbox } from "../../bench/support/sandbox.ts";
import type { Side } from "../../libs/sandbox/info.ts";

const { values } = parseArgs({ options: { kills: { type: "string", default: "40" }, python: { type: "string" } } });
const KILLS = Number(values.kills);
/** A small commit is carried in about this time. The kills are spread over it. */
const CARRY_MS = 250;
const ON_READ = "'write.delete.mode' = 'merge-on-read'";
const VERSIONS = { deletes: 2, vectors: 3 };

await onSandbox(
  async (hive, skep, info) => {
    const [database, root] = [skep.prefix, join(info.directory, skep.prefix)];
    const tables = Object.keys(VERSIONS);
    const parameterOf = async (side: Side, table: string, key: string) =>
      (await hive.metastores[side].table({ database, table }))?.parameters?.get(key);
    const snapshotOn = (side: Side, table: string) => parameterOf(side, table, "current-snapshot-id");
    const idsOn = async (side: Side, table: string, snapshot: string | undefined): Promise<string> => {
      const ids = await hive.spark(side, `select id from ${database}.${table} version as of ${snapshot}`);
      return ids.sort((one, other) => Number(one) - Number(other)).join(",");
    };
    for (const [table, version] of Object.entries(VERSIONS))
      await hive.spark(
        "source",
        `create table ${database}.${table} using iceberg location 'file:${root}/source/${table}'
         tblproperties ('format-version' = '${version}', ${ON_READ}) as select id from range(0, 1000, 1, 1)`,
      );
    skep.configure({ sweepEvery: "1h", externalBaseDir: `file://${root}/replica` }, { leaseTimeout: "2s" });

    let behind = 0;
    for (let round = 0; round < KILLS; round++) {
      const running = skep.start("run");
      await skep.wait();
      const table = tables[round % tables.length] ?? "";
      const before = await snapshotOn("source", table);
      const isDelete = round % 4 < 2;
      const writing = hive.spark(
        "source",
        isDelete
          ? `delete from ${database}.${table} where id = ${round}`
          : `insert into ${database}.${table} values (${1000 + round})`,
      );
      await Promise.race([
        writing,
        (async () => {
          while ((await snapshotOn("source", table)) === before) await sleep(2);
        })(),
      ]);
      await sleep((CARRY_MS * round) / KILLS);
      await running.stop("SIGKILL");
      await writing;
      const snapshot = await snapshotOn("target", table);
      if (snapshot === before) behind++;
      assert.equal(await idsOn("target", table, snapshot), await idsOn("source", table, snapshot));
    }
    const last = skep.start("run");
    await skep.wait();
    await last.stop();

    const expected = new Map<string, string[]>();
    for (const table of tables) {
      const lines: string[] = [];
      for (const snapshot of await hive.spark("source", `select snapshot_id from ${database}.${table}.snapshots`))
        lines.push(`${snapshot}\t${await idsOn("source", table, snapshot)}`);
      expected.set(table, lines.sort());
    }
    renameSync(`${root}/source`, `${root}/hidden`);
    for (const [table, lines] of expected) {
      for (const line of lines) {
        const [snapshot, ids] = line.split("\t");
        assert.equal(await idsOn("target", table, snapshot), ids);
      }
      if (!values.python) continue;
      const script = new URL("iceberg-rows.py", import.meta.url).pathname;
      const metadata = (await parameterOf("target", table, "metadata_location")) ?? "";
      const read = execFileSync(values.python, [script, metadata], { encoding: "utf8", timeout: 300_000 });
      assert.deepEqual(read.trim().split("\n").sort(), lines);
    }
    const snapshots = [...expected.values()].flat().length;
    console.log(JSON.stringify({ kills: KILLS, beforeTheCommitArrived: behind, snapshots }));
  },
  { hasSpark: true },
);
