// Bootstraps with more and more copiers, each capped alike, and compares the throughput with that of one.
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { database } from "../../test/support/catalog.ts";
import { Deployment } from "../../test/support/deployment.ts";
import { eventually } from "../../test/support/warehouses.ts";
import { digestBelow, makeLocalTable } from "../support/local-tables.ts";
import { onSandbox } from "../support/sandbox.ts";

const { values } = parseArgs({
  options: {
    copiers: { type: "string", default: "1,2,4,8" },
    tables: { type: "string", default: "1,60" },
    /** How long each run would take at the cap. */
    seconds: { type: "string", default: "30" },
  },
});
const CAP = 2_000_000;
const FILE_BYTES = 250_000;
/** For the copiers to share out the partitions. */
const JOINING_MS = 3_000;

await onSandbox(async (hive, _, info) => {
  async function measure(copiers: number, tables: number): Promise<number> {
    const skep = new Deployment(info);
    const [from, base] = [join(skep.directory, "source"), join(skep.directory, "replica")];
    const filesEach = Math.round((copiers * CAP * Number(values.seconds)) / FILE_BYTES / tables);
    try {
      const settings = { copierBandwidth: `${CAP}B/s`, staging: `file://${skep.directory}/staging` };
      skep.configure({ externalBaseDir: `file://${base}` }, settings);
      await hive.metastores.source.createDatabase(database(skep.prefix));
      for (let index = 0; index < tables; index++) {
        const name = { database: skep.prefix, table: `t${index}` };
        await makeLocalTable(hive, name, join(from, name.table), { partitions: 0, filesEach, fileBytes: FILE_BYTES });
      }
      const pool = Array.from({ length: copiers }, () => skep.start("run", "external-table-copier"));
      await eventually("the copiers", async () => pool.every(({ output }) => output.stderr.includes("Taking")));
      await sleep(JOINING_MS);
      skep.start("run", "tailer", "dump-writer", "load-applier");
      await eventually("the first copy", async () => existsSync(join(base, ".skep-scratch")));
      const startedAt = performance.now();
      const isDone = async () => (await hive.metastores.target.tableNames(skep.prefix)).length === tables;
      while (!(await isDone())) await sleep(200);
      const seconds = (performance.now() - startedAt) / 1000;
      assert.equal(digestBelow(join(base, from)), digestBelow(from));
      return (tables * filesEach * FILE_BYTES) / seconds;
    } finally {
      await skep.close();
    }
  }

  for (const tables of values.tables.split(",").map(Number)) {
    let first: number | undefined;
    for (const copiers of values.copiers.split(",").map(Number)) {
      const each = (await measure(copiers, tables)) / copiers;
      first ??= each;
      const percentOf = (whole: number) => Math.round((100 * each) / whole);
      const megabytesPerSecond = Math.round((each * copiers) / 1e4) / 100;
      console.log(
        JSON.stringify({
          tables,
          copiers,
          megabytesPerSecond,
          percentOfLinear: percentOf(first),
          percentOfCap: percentOf(CAP),
        }),
      );
    }
  }
});
