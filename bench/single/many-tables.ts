// Bootstraps one database of many external tables on the local disk, and then sweeps it with nothing changed.
//   --database NAME   keeps the source's tables, and adds to them, so that a large run can be made in parts
import assert from "node:assert/strict";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { loadConfig } from "../../libs/config/load-config.ts";
import { policyState } from "../../libs/state/layout.ts";
import { mapConcurrently } from "../../libs/support/async/concurrency.ts";
import { createLog } from "../../libs/support/log.ts";
import { openState } from "../../services/cli/store.ts";
import { dirtied } from "../../test/support/deployment.ts";
import { eventually } from "../../test/support/warehouses.ts";
import { digestBelow, makeLocalTable } from "../support/local-tables.ts";
import { timed } from "../support/measure.ts";
import { onSandbox } from "../support/sandbox.ts";
import { mapValues } from "../support/statistics.ts";
import { usageOf } from "../support/usage.ts";
import { PARTITIONS_EACH, range } from "../support/warehouse.ts";

const { values } = parseArgs({
  options: { tables: { type: "string", default: "1000" }, database: { type: "string" } },
});
const TABLES = Number(values.tables);
const LIMIT_MS = 3_600_000;
const CALLERS = 4;
const SHAPE = { partitions: PARTITIONS_EACH, filesEach: 1, fileBytes: 100 };

await onSandbox(async (hive, skep, info) => {
  const { source, target } = hive.metastores;
  const [database, replica] = [values.database ?? skep.prefix, `${skep.prefix}_replica`];
  const [from, base] = [join(info.directory, database), join(info.directory, replica)];
  await hive.sql("source", `create database if not exists ${database}`);
  const held = new Set(await source.tableNames(database));
  const tables = range(TABLES).map((index) => `t${index}`);
  assert(held.size <= TABLES, `${database} has ${held.size} tables already.`);
  await mapConcurrently(tables, CALLERS, async (table) => {
    if (!held.has(table)) await makeLocalTable(hive, { database, table }, join(from, table), SHAPE);
  });
  skep.configure(
    { databases: [database], rename: { [database]: replica }, externalBaseDir: `file://${base}`, sweepEvery: "1d" },
    { staging: `file://${base}-staging` },
  );
  const state = await openState({ basics: { config: loadConfig(skep.configFile), log: createLog("error") } }, {});
  const { progress } = policyState(state, "main");
  skep.commandLimitMs = LIMIT_MS;
  const services = skep.startServices();

  async function report(step: string, count: number, work: () => Promise<unknown>): Promise<void> {
    const { seconds, cpu = {} } = await timed(hive, work);
    const each = (total: number): number => Math.round((total / count) * 10_000) / 10;
    const peakMegabytes = mapValues(services, (one) => usageOf(one).peakMegabytes);
    const costs = { msPerTable: each(seconds), cpuMsPerTable: mapValues(cpu, each) };
    console.log(JSON.stringify({ step, seconds: Math.round(seconds), ...costs, peakMegabytes }));
  }
  const installed = (count: number): Promise<unknown> =>
    eventually(`${count} tables`, async () => ((await progress.get())?.tablesInstalled ?? 0) >= count, LIMIT_MS);

  await report(`bootstrap of ${TABLES} tables`, TABLES, async () => {
    for (const fifth of [1, 2, 3, 4, 5])
      await report(`fifth ${fifth}`, TABLES / 5, () => installed((TABLES * fifth) / 5));
  });
  await state.close();
  await report("sweep", TABLES, async () => {
    const { code, stderr } = await skep.start("wait", "--timeout", `${LIMIT_MS}ms`).ended;
    assert.equal(code, 0, stderr);
  });
  await skep.stopAll();

  assert.deepEqual(dirtied(services["load-applier"].output.stderr), []);
  await mapConcurrently(tables, CALLERS, async (table) =>
    assert.equal((await target.partitionNames({ database: replica, table })).length, PARTITIONS_EACH),
  );
  assert.equal(digestBelow(join(base, from)), digestBelow(from));
  for (const directory of [base, `${base}-staging`, ...(values.database ? [] : [from])])
    rmSync(directory, { recursive: true });
});
