import { text } from "node:stream/consumers";
import { expect, test } from "vitest";
import { externalTable, insertOnlyTable, partition, plainManagedTable } from "../support/catalog.ts";
import { dirtied } from "../support/deployment.ts";
import { emptyState } from "../support/deployment-store.ts";
import { deploy, expectEqualWarehouses, hive } from "../support/end-to-end.ts";
import { eventually } from "../support/warehouses.ts";

const { source, target } = hive.metastores;
const QUICK = { leaseTimeout: "2s", target: { metastore: hive.info.metastores.target, timeout: "5s" } };

async function withNotes(policy: object = {}) {
  const deployed = await deploy(policy, QUICK);
  const notes = await hive.create(insertOnlyTable(deployed.name("notes")));
  await hive.insert(notes, "1,first\n");
  await deployed.skep.sync();
  return { ...deployed, notes };
}

test("a backlog of overwrites, renames, truncates and reused names ends as the source does, and again after a replay", async () => {
  const { skep, database, name, sql } = await deploy();
  await sql(
    "create table days (id int) partitioned by (day string)",
    "create table whole (id int)",
    "create table reused (id int) partitioned by (day string)",
  );
  await skep.sync();
  const firstId = (await source.currentEventId()) + 1n;
  await sql(
    "insert into days values (1, 'a'), (2, 'b'), (3, 'c'), (4, 'd')",
    "insert into days values (5, 'a')",
    "insert overwrite table days partition (day = 'a') values (6)",
    "alter table days partition (day = 'b') rename to partition (day = 'z')",
    "truncate table days partition (day = 'c')",
    "alter table days drop partition (day = 'd')",
    "insert into whole values (7)",
    "truncate table whole",
    "insert into whole values (8)",
    "alter table whole rename to moved",
    "create table whole as select 9 as id",
    "drop table reused",
    "create table reused (id int) partitioned by (day string)",
    "alter table reused add partition (day = 'a')",
    "alter table reused drop partition (day = 'a')",
    "insert into reused values (10, 'b')",
  );
  const expected = {
    days: ["2\tz", "6\ta", "day=a", "day=c", "day=z"],
    moved: ["8"],
    reused: ["10\tb", "day=b"],
    whole: ["9"],
  };
  const { eventId } = await skep.sync();
  expect(await expectEqualWarehouses(database)).toEqual(expected);

  await skep.report("replay", "--from-event", String(firstId));
  await skep.sync();
  expect(await expectEqualWarehouses(database)).toEqual(expected);
  expect((await skep.status()).progress.filesCopied).toBe(0);
  // The source's compactor may log events of its own meanwhile.
  const [shown] = await hive.sql("target", `repl status ${database}`);
  expect(BigInt(shown)).toBeGreaterThanOrEqual(BigInt(eventId));
  expect(BigInt(shown)).toBeLessThanOrEqual(await source.currentEventId());

  // As if these alone had been put back from an older backup.
  await target.dropTable(name("moved"), false);
  await hive.sql(
    "target",
    `create external table ${database}.unrelated (id int)`,
    `alter table ${database}.days add partition (day = 'd')`,
  );
  await skep.report("replay", "--from-event", String(firstId));
  await skep.sync();
  expect(await hive.contents("target", database)).toEqual({ ...expected, unrelated: [] });
});

test("a target that has gone back in time is noticed and carried forward", async () => {
  const { skep, database, name, notes } = await withNotes();
  const older = await target.database(database);
  await hive.insert(await hive.create(insertOnlyTable(name("later"))), "2,later\n");
  await hive.insert(notes, "3,more\n");
  await skep.sync();
  await target.dropTable(name("later"), true);
  if (older) await target.alterDatabase(older);
  await skep.sync();
  expect(await expectEqualWarehouses(database)).toEqual({ later: ["2\tlater"], notes: ["1\tfirst", "3\tmore"] });
});

test("an emptied state costs a comparison, and no copy", async () => {
  const { skep, database, notes } = await withNotes();
  skep.start("run");
  await skep.wait();
  await emptyState(skep);
  await hive.insert(notes, "2,second\n");
  await skep.wait();
  expect(await expectEqualWarehouses(database)).toEqual({ notes: ["1\tfirst", "2\tsecond"] });
  expect((await skep.status()).progress.filesCopied).toBeLessThanOrEqual(1);
});

test.for(["some", "all"])("when %s of the unread events expire, resyncs make up for them", async (share) => {
  const { skep, database, notes } = await withNotes();
  await hive.insert(notes, "2,expired\n");
  await hive.backingSql("source", `delete from "NOTIFICATION_LOG"`);
  if (share === "some") await hive.insert(notes, "3,logged\n");
  await skep.sync();
  expect((await expectEqualWarehouses(database)).notes).toContain("2\texpired");
});

test("without autoRecover, expired events stop the policy with 40006", async () => {
  const { skep, database, notes } = await withNotes({ autoRecover: false });
  await hive.insert(notes, "2,expired\n");
  await hive.backingSql("source", `delete from "NOTIFICATION_LOG"`);
  expect(await skep.run("sync")).toMatchObject({ code: 1, stderr: expect.stringContaining("40006") });
  expect(await hive.rows("target", `${database}.notes`)).toEqual(["1\tfirst"]);
});

test("a bootstrap whose processes are killed goes on, with later writes, and copies no file again", async () => {
  const { skep, database, name } = await deploy({}, QUICK);
  const TABLES = 12;
  for (let index = 0; index < TABLES; index++) {
    const table = await hive.create(plainManagedTable(name(`t${index}`), { partitionedBy: ["day"] }));
    await source.addPartitions(name(table.tableName), [partition(table, ["a"]), partition(table, ["b"])]);
    for (const day of ["a", "b"]) await hive.write(`${table.sd?.location}/day=${day}/000000_0`, "1,one\n");
  }
  const running = skep.start("run");
  await eventually("a first table", async () => (await target.tableNames(database)).length > 0);
  await running.stop("SIGKILL");
  const arrived = (await target.tableNames(database)).length;
  await hive.write(`${await hive.locationOf("source", name("t0"))}/day=a/later`, "2,later\n");
  await hive.create(externalTable(name("added")));
  await skep.sync();
  expect(Object.keys(await expectEqualWarehouses(database))).toHaveLength(TABLES + 1);
  expect((await skep.status()).progress.filesCopied).toBeLessThanOrEqual((TABLES - arrived) * 2 + 1);
});

test("a second applier takes over from one that is killed", async () => {
  const { skep, database, notes } = await withNotes();
  const first = skep.startServices()["load-applier"];
  await skep.wait();
  skep.start("run", "load-applier");
  const open = await hive.begin(notes);
  await hive.writeDelta(open, notes, "2,open\n");
  await skep.wait();
  await first.stop("SIGKILL");
  await hive.writers.source.commit(open);
  await skep.wait();
  expect(await expectEqualWarehouses(database)).toEqual({ notes: ["1\tfirst", "2\topen"] });
  expect(await hive.replays(skep.prefix)).toEqual([]);
});

test("a table that keeps failing holds up no other, and catches up by itself once fixed", async () => {
  const { skep, database, name, notes } = await withNotes();
  const failing = await hive.create(insertOnlyTable(name("failing")));
  const running = skep.start("run");
  await skep.wait();
  const location = failing.sd?.location ?? "";
  const transaction = await hive.begin(failing);
  await hive.writeDelta(transaction, failing, "1,hidden\n");
  await hive.storage.rename(location, `${location}_hidden`);
  await hive.writers.source.commit(transaction);
  await eventually("a failure", async () => (await skep.status()).dirty.some(({ failures }) => failures > 1));

  await hive.insert(notes, "2,meanwhile\n");
  await skep.report("wait", "--table", `${database}.notes`);
  expect(
    await text(
      hive.storage.read(`${await hive.locationOf("target", name("notes"))}/delta_0000002_0000002_0000/000000_0`),
    ),
  ).toBe("2,meanwhile\n");
  expect(await hive.rows("target", `${database}.failing`)).toEqual([]);
  expect((await skep.status()).dirty).toMatchObject([
    { name: `${database}.failing`, reason: expect.stringContaining("missing on the source") },
  ]);
  const stamped = BigInt((await hive.sql("target", `repl status ${database}`))[0] ?? "");
  expect(stamped, "the database's position waits for the table").toBeLessThan(await source.currentEventId());

  await hive.storage.rename(`${location}_hidden`, location);
  await eventually("the repair", async () => (await skep.status()).dirty.length === 0);
  expect(await expectEqualWarehouses(database)).toEqual({
    failing: ["1\thidden"],
    notes: ["1\tfirst", "2\tmeanwhile"],
  });
  expect(dirtied(running.output.stderr)).toEqual([expect.stringContaining(".failing: ")]);
});
