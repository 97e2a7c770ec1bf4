import { expect, test } from "vitest";
import { listFiles } from "../../libs/storage/manifests.ts";
import { externalTable, insertOnlyTable } from "../support/catalog.ts";
import { dirtied } from "../support/deployment.ts";
import { deploy, expectEqualWarehouses, hive } from "../support/end-to-end.ts";
import { eventually } from "../support/warehouses.ts";
import { createDays, insertRow } from "./support/plain-writes.ts";

const NO_BRAKE = { brake: "off" };

/** The paths of the files that the history keeps below a directory. */
async function keptBelow(root: string, namespace: string): Promise<string[]> {
  const home = `${root}/.skep-history/${namespace}.main/files`;
  return (await hive.storage.status(home)) ? (await listFiles(hive.storage, home)).map(({ path }) => path) : [];
}

test("a drill is a writable database with its own views and functions, and the stream goes on", async () => {
  const { skep, database, name, sql } = await deploy();
  const drill = `drill_${database}`;
  const ledger = await hive.create(insertOnlyTable(name("ledger")));
  await hive.insert(ledger, "1,first\n");
  await createDays(database, "days", ["mon", "tue"]);
  await sql(
    "alter table days add constraint days_key primary key (id) disable novalidate",
    "create view recent as select * from ledger",
    "create function loud as 'org.apache.hadoop.hive.ql.udf.generic.GenericUDFUpper'",
  );
  const running = skep.start("run");
  await skep.wait();
  const before = await expectEqualWarehouses(database);

  expect(await skep.report("restore", database, "--as", drill, "--dry-run")).toMatchObject({ tables: { length: 3 } });
  expect(await hive.metastores.target.database(drill)).toBeUndefined();
  const { stdout } = await skep.run("restore", database, "--as", drill);
  expect(stdout).toMatch(
    /^Restored \S+ as drill_\S+ on the target: 3 tables, 2 partitions, 3 files[\s\S]*RELOAD FUNCTION /,
  );
  expect(await hive.contents("target", drill)).toEqual(before);
  expect((await hive.metastores.target.constraints({ database: drill, table: "days" })).primaryKeys).toHaveLength(1);

  await hive.sql("target", `insert into ${drill}.ledger values (2, 'drill')`);
  await hive.insert(ledger, "3,live\n");
  await skep.wait();
  expect((await expectEqualWarehouses(database)).recent).toEqual(["1\tfirst", "3\tlive"]);
  const loud = await hive.sql("target", "reload function", `select ${drill}.loud(note) from ${drill}.recent`);
  expect(loud.sort()).toEqual(["DRILL", "FIRST"]);

  for (const taken of [
    [database, "--as", drill],
    [`${database}.days`, "--as", `${drill}.ledger`],
    [`${database}.days`, "--as", `${database}.copy`],
    [`${database}.days`, "--as", `${database}.ledger`, "--on", "source"],
  ]) {
    expect(await skep.run("restore", ...taken)).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/exists|is a replica/),
    });
  }
  await hive.sql("target", `drop database ${drill} cascade`);
  await skep.wait();
  expect((await expectEqualWarehouses(database)).days).toEqual(before.days);
  expect(dirtied(running.output.stderr)).toEqual([]);
});

test("a table comes back on the source through a rename and a drop, and is replicated again", async () => {
  const { skep, database, name, sql } = await deploy(NO_BRAKE);
  await sql("create table orders (id int) stored as orc tblproperties ('transactional' = 'true')");
  skep.start("run");
  await skep.wait();
  await sql("insert into orders values (1), (2)", "delete from orders where id = 1");
  await skep.wait();
  const time = new Date().toISOString();
  await sql("alter table orders rename to moved");
  await skep.wait();
  await sql("drop table moved purge");
  await skep.wait();

  const { changes } = await skep.report("restore", `${database}.orders`, "--list");
  expect(changes.map(({ action }) => action)).toEqual(["renamed away", "rows changed", "written", "resynced"]);
  const late = await skep.run("restore", `${database}.moved`, "--as", `${database}.back`, "--on", "source");
  expect(late).toMatchObject({ code: 1, stderr: expect.stringMatching(/It was dropped.*--before-event \d+/s) });

  await skep.report("restore", `${database}.orders`, "--at", time, "--as", `${database}.back`, "--on", "source");
  await sql("insert into back values (3)");
  await skep.wait();
  expect(await expectEqualWarehouses(database)).toEqual({ back: ["2", "3"] });
  expect(await hive.metastores.target.table(name("moved"))).toBeUndefined();
});

test("a restore that is killed shows nothing, and goes on to the same moment", async () => {
  const { skep, database, name } = await deploy(NO_BRAKE);
  const table = await hive.create(externalTable(name("many")));
  const rows = Array.from({ length: 200 }, (_, id) => `${id},row`);
  await Promise.all(rows.map((row, id) => hive.write(`${table.sd?.location}/${id}`, `${row}\n`)));
  skep.start("run");
  await skep.wait();
  const rescue = { database: `rescue_${database}`, table: "many" };
  const command = ["restore", `${database}.many`, "--as", `${rescue.database}.many`];
  const first = skep.start(...command);
  await eventually("the restore's start", async () => {
    const { locationUri } = (await hive.metastores.target.database(rescue.database)) ?? {};
    return locationUri !== undefined && hive.storage.status(`${locationUri}/.skep-restoring-many`);
  });
  await first.stop("SIGKILL");
  expect(await hive.metastores.target.table(rescue)).toBeUndefined();

  await hive.storage.remove(`${table.sd?.location}/7`);
  await skep.wait();
  await skep.report(...command);
  expect(await hive.rows("target", `${rescue.database}.many`)).toEqual(
    rows.map((row) => row.replace(",", "\t")).sort(),
  );
});

test("what a sweep and a prune remove is kept privately, reported, and can be forgotten", async () => {
  const { skep, database, name } = await deploy(NO_BRAKE);
  const [days, rescue] = [await createDays(database, "days", ["mon"]), `rescue_${database}`];
  await createDays(database, "left", ["mon"]);
  const running = skep.start("run");
  await skep.wait();
  const second = await insertRow(days, "mon", 2, "second");
  await skep.wait();
  await hive.write(`${await hive.locationOf("target", name("days"))}/day=mon/stranger`, "9,stranger\n");
  await skep.wait();
  await hive.storage.remove(second);
  await skep.wait();
  expect((await expectEqualWarehouses(database)).days).toEqual(["1\tfirst\tmon", "day=mon"]);
  expect(running.output.stderr).toContain("Someone else had written day=mon/stranger into the replica.");
  await running.stop();
  skep.configure({ ...NO_BRAKE, exclude: "left" });
  await skep.sync();
  await skep.report("prune", "--yes");

  const { removals } = await skep.report("history");
  expect(removals.map(({ action, eventId }) => [action, eventId])).toEqual([
    ["pruned", null],
    ["overwritten", null],
    ["cleared", null],
  ]);
  for (const { command } of removals.slice(0, 2))
    await skep.report(...command.replace("--as rescue", `--as ${rescue}`).split(" ").slice(1));
  expect(await hive.contents("target", rescue)).toEqual({
    days: ["1\tfirst\tmon", "2\tsecond\tmon", "day=mon"],
    left: ["1\tfirst\tmon", "day=mon"],
  });

  const kept = async () =>
    (await keptBelow(skep.baseDirectory, skep.prefix)).map((path) => path.split("/").at(-1)).sort();
  expect(await kept()).toEqual(["first", "second", "stranger"]);
  const home = await hive.storage.attributes(`${skep.baseDirectory}/.skep-history/${skep.prefix}.main`);
  expect(home?.mode).toBe(0o700);
  await skep.sync();
  expect((await skep.status()).history).toMatchObject({ bytes: 28, earliest: expect.any(String), isShortened: false });

  expect((await skep.run("forget", `${database}.days`)).code).toBe(2);
  await skep.report("forget", `${database}.days`, "--yes");
  expect(await kept()).toEqual(["first"]);
  const again = removals[1].command.replace("--as rescue.days", `--as ${rescue}.again`).split(" ").slice(1);
  expect((await skep.run(...again)).code).toBe(1);
  expect(await hive.contents("target", database)).toEqual({ days: ["1\tfirst\tmon", "day=mon"] });
});

test("after the window the space is free again, and the present can still be restored", async () => {
  const { skep, database, name, sql } = await deploy({ ...NO_BRAKE, keepHistory: "10s" });
  await hive.insert(await hive.create(insertOnlyTable(name("ledger"))), "1,first\n");
  await createDays(database, "days", ["mon", "tue"]);
  skep.start("run");
  await skep.wait();
  const managed = (await hive.locationOf("target", name("ledger"))).replace(/\/ledger$/, "");
  const kept = async () => [
    ...(await keptBelow(skep.baseDirectory, skep.prefix)),
    ...(await keptBelow(managed, skep.prefix)),
  ];
  const time = new Date().toISOString();
  // On a busy machine the first file can expire before the second is removed.
  const seen = new Set<string>();
  await Promise.all([
    sql("drop table ledger purge", "alter table days drop partition (day = 'mon')"),
    eventually("both kept files", async () => {
      for (const path of await kept().catch(() => [])) seen.add(path);
      return seen.size === 2;
    }),
  ]);
  await skep.wait();

  await eventually("the expiry", async () => (await kept().catch(() => [""])).length === 0);
  await expect.poll(async () => (await skep.status()).history.bytes, { timeout: 30_000 }).toBe(0);
  const as = ["--as", `rescue_${database}.days`];
  const old = await skep.run("restore", `${database}.days`, "--at", time, ...as);
  expect(old).toMatchObject({ code: 1, stderr: expect.stringContaining("The earliest moment that works") });
  await skep.report("restore", `${database}.days`, ...as);
  expect(await hive.rows("target", `rescue_${database}.days`)).toEqual(["1\tfirst\ttue"]);
});
