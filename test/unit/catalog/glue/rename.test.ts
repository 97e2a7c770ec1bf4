import { describe, expect, test } from "vitest";
import { restore } from "../../../../libs/restore/restore.ts";
import { verifyPolicy } from "../../../../libs/verify/verify.ts";
import { guard } from "../../../../services/load-applier/guards.ts";
import { FakeGlue, isWrite } from "../../../fakes/glue/fake-glue.ts";
import { connectInProcess, type Network } from "../../../fakes/glue/in-process.ts";
import { externalTable, plainManagedTable } from "../../../support/catalog.ts";
import { sampleLeaseHolder } from "../../lease-holder.ts";
import { glueDeployment, nameOf, never } from "./deployment.ts";

const DAYS = ["1", "2"];
/** The writes of a rename, in their order. */
const STEPS = [
  "CreateTable",
  "BatchCreatePartition",
  ...DAYS.map(() => "UpdateColumnStatisticsForPartition"),
  "UpdateTable",
  "UpdateTable",
  "BatchDeletePartition",
  "DeleteTable",
];
/** Where the directory moves, the partitions follow it first. */
const MOVING_STEPS = ["BatchUpdatePartition", ...STEPS];
const numbered = (steps: string[]) => steps.map((action, step) => ({ action, step }));

const isTableWrite = (action: string): boolean => isWrite(action) && !action.endsWith("Database");

/** Has `fault` carry the write with that number, counted from when `arm` is called. */
function faultAt(step: number, fault: (deliver: () => object) => Promise<object>) {
  let writes: string[] | undefined;
  const network: Network = async (action, _request, deliver) =>
    writes && isTableWrite(action) && writes.push(action) === step + 1 ? fault(deliver) : deliver();
  return { network, arm: (): string[] => (writes = []) };
}

/** Those that an engine would read, each with the number of its partitions. */
function readable(glue: FakeGlue, database = "shop"): number[] {
  return [...(glue.databases.get(database)?.tables.values() ?? [])]
    .filter(({ input }) => input.StorageDescriptor?.SerdeInfo?.SerializationLibrary?.startsWith("org.apache."))
    .map(({ partitions }) => partitions.size);
}

async function expectConverged(deployment: Awaited<ReturnType<typeof glueDeployment>>, tables: string[]) {
  const { contents, finish, glue, needs, policy, source, target, wait } = deployment;
  await wait();
  glue.collectOrphans();
  expect(await target.tableNames("shop")).toEqual(tables);
  expect(await contents(target)).toEqual(await contents(source));
  const report = await finish(verifyPolicy(needs, policy, { signal: new AbortController().signal }));
  expect([report.outcome, report.findings.items, glue.violations]).toEqual(["equal", [], []]);
}

test("a rename takes these steps, needs no resync, and at each leaves one name whole and none readable in part", async () => {
  const deployment = await glueDeployment();
  const { createDays, glue, pass, source, stored, start, wait } = deployment;
  const table = await createDays("old", DAYS);
  const seen: [string, number[]][] = [];
  start(async (action, _request, deliver) => {
    const answer = deliver();
    if (isTableWrite(action)) seen.push([action, readable(glue)]);
    return answer;
  });
  await wait();
  const resyncs = (await stored.progress.get())?.tablesInstalled;
  seen.length = 0;
  await source.alterTable(nameOf("old"), { ...table, tableName: "new" });
  await pass(2_000);
  // The last write is the applier's, with the source's new definition.
  expect(seen.map(([action]) => action)).toEqual([...STEPS, "UpdateTable"]);
  for (const [action, sizes] of seen) expect(new Set(sizes), action).toEqual(new Set([DAYS.length]));
  await expectConverged(deployment, ["new"]);
  expect([resyncs, (await stored.progress.get())?.tablesInstalled]).toEqual([1, 1]);
});

async function killedAfter(step: number, build = externalTable, steps = STEPS) {
  const deployment = await glueDeployment();
  const { createDays, pass, source, start, wait } = deployment;
  const table = await createDays("old", DAYS, build);
  const { network, arm } = faultAt(step, (deliver) => {
    deliver();
    applier.kill();
    return never();
  });
  const applier = start(network);
  await wait();
  const writes = arm();
  await source.alterTable(nameOf("old"), { ...table, tableName: "new" });
  await pass(2_000);
  expect(writes).toEqual(steps.slice(0, step + 1));
  return deployment;
}

test.each(numbered(MOVING_STEPS))(
  "at step $step of a rename that moves the directory, $action, the applier is killed, and the next converges",
  async ({ step }) => {
    const deployment = await killedAfter(step, plainManagedTable, MOVING_STEPS);
    deployment.startApplier();
    await expectConverged(deployment, ["new"]);
  },
);

describe.each(numbered(STEPS))("at step $step of a rename, $action,", ({ step }) => {
  test("the applier is killed, and the next converges", async () => {
    const deployment = await killedAfter(step);
    deployment.startApplier();
    await expectConverged(deployment, ["new"]);
  });

  test("the applier is killed, and the source takes the rename back before the next starts", async () => {
    const deployment = await killedAfter(step);
    const { source } = deployment;
    const renamed = (await source.table(nameOf("new"))) ?? expect.fail("it is missing");
    await source.alterTable(nameOf("new"), { ...renamed, tableName: "old" });
    deployment.startApplier();
    await expectConverged(deployment, ["old"]);
  });

  test("Glue refuses once, and the replica converges", async () => {
    const deployment = await glueDeployment();
    const table = await deployment.createDays("old", DAYS);
    const refusal = { name: "InvalidInputException", $metadata: { httpStatusCode: 400 } };
    const { network, arm } = faultAt(step, () => Promise.reject(Object.assign(new Error("No."), refusal)));
    deployment.start(network);
    await deployment.wait();
    const writes = arm();
    const largest = new Set<number>();
    deployment.glue.before = () => largest.add(Math.max(...readable(deployment.glue)));
    await deployment.source.alterTable(nameOf("old"), { ...table, tableName: "new" });
    await expectConverged(deployment, ["new"]);
    expect(writes.length).toBeGreaterThan(step + 1);
    // The second try never costs the one name that is whole.
    expect([...largest]).toEqual([DAYS.length]);
  });
});

test("an applier that loses its lease during a rename sends no further step", async () => {
  const { leaseHolder, clock } = sampleLeaseHolder();
  const glue = new FakeGlue();
  const client = connectInProcess(glue, clock);
  const table = externalTable(nameOf("old"));
  await client.createDatabase({ name: "shop" });
  await client.createTable(table);
  glue.calls.length = 0;
  const confirm = async (): Promise<void> => {
    if (glue.calls.includes("CreateTable")) throw new Error("The lease is lost.");
  };
  const holder = { ...leaseHolder, target: client, lease: { ...leaseHolder.lease, confirm } };
  const { target } = guard(holder, new AbortController().signal, () => {});
  await expect(target.alterTable(nameOf("old"), { ...table, tableName: "new" })).rejects.toThrow("lease is lost");
  expect(glue.calls.filter(isWrite)).toEqual(["CreateTable"]);
});

test("a restore, which ends with a rename, is finished by the same command wherever it was killed", async () => {
  const { contents, createDays, finish, glue, needs, pass, policy, start, target, wait } = await glueDeployment();
  await createDays("orders", DAYS);
  start();
  await wait();
  const signal = new AbortController().signal;
  // It first makes the table, with its partitions, under another name. It has no statistics to copy.
  const steps = ["CreateTable", "BatchCreatePartition", ...STEPS.filter((action) => !action.includes("Statistics"))];
  for (const step of steps.keys()) {
    const as = { database: `copy_${step}`, table: "orders" };
    const order = { name: nameOf("orders"), as, request: "now" };
    const { network, arm } = faultAt(step, (deliver) => {
      deliver();
      return never();
    });
    const writes = arm();
    void restore(
      { ...needs, policy, signal, target: connectInProcess(glue, { ...needs.clock, sleep: never }, network) },
      order,
    );
    await pass(500);
    expect(writes).toEqual(steps.slice(0, step + 1));
    await finish(restore({ ...needs, policy, signal }, order));
    expect(await contents(target, as.database)).toEqual({
      orders: (await contents(target)).orders,
      "orders/day=1": [["rows"], undefined],
      "orders/day=2": [["rows"], undefined],
    });
  }
});
