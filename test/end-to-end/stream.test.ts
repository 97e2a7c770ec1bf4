import { expect, test } from "vitest";
import { plainManagedTable } from "../support/catalog.ts";
import { deploy, expectEqualWarehouses, hive } from "../support/end-to-end.ts";
import { fileIdsOf, targetEventsAfter } from "./support/evidence.ts";
import { addDay, createDays, insertRow } from "./support/plain-writes.ts";
import { dumped, positionOf, streamed, whileServing, withState } from "./support/stages.ts";

const { source, target } = hive.metastores;

test("events that are loaded or dumped a second time change nothing, and bring nothing back", async () => {
  const { skep, database, name, sql } = await deploy();
  const days = await createDays(database, "days", ["emptied", "dropped", "old"]);
  const whole = await hive.create(plainManagedTable(name("whole")));
  const doomed = await hive.create(plainManagedTable(name("doomed")));
  await whileServing(skep, {}, () => streamed(database));
  const start = await withState(skep, async ({ dumpCursor, loadCursor }) => ({
    dump: await dumpCursor.get(),
    load: await loadCursor.get(),
  }));
  await whileServing(skep, {}, async () => {
    await addDay(days, "added");
    for (const day of ["emptied", "dropped", "old"]) await insertRow(days, day, 2, "second");
    for (const table of [whole, doomed]) await insertRow(table, null, 3, "third");
    await streamed(database);
    await sql(
      "create table copied as select * from whole",
      `alter table copied add constraint ${database}_key primary key (id) disable novalidate`,
      "truncate table days partition (day = 'emptied')",
      "truncate table whole",
    );
    await insertRow(whole, null, 4, "fourth");
    await streamed(database);
    await sql(
      "alter table days drop partition (day = 'dropped')",
      "alter table days partition (day = 'old') rename to partition (day = 'new')",
      "alter table whole rename to moved",
      "drop table doomed",
    );
    await streamed(database);
  });
  const tables = ["copied", "days", "moved"];
  const replicas = () =>
    Promise.all(
      tables.map(name).map((one) => Promise.all([target.table(one), target.constraints(one), fileIdsOf(one)])),
    );
  const [once, position, loadedAt] = [await replicas(), await positionOf(database), await target.currentEventId()];

  for (const stage of ["load", "dump"]) {
    await withState(skep, async ({ dumpCursor, loadCursor }, state) => {
      const now = await dumpCursor.get();
      if (!now || !start.dump || !start.load) throw new Error("A cursor is missing.");
      const { eventId, eventsPosition } = start.dump;
      await state.commit([
        stage === "load" ? loadCursor.set(start.load) : dumpCursor.set({ ...now, eventId, eventsPosition }),
      ]);
    });
    await whileServing(skep, {}, async () => {
      await dumped(skep);
      await skep.wait();
    });
    expect(await targetEventsAfter(loadedAt, database), `after a second ${stage}`).toEqual([]);
    expect(await replicas()).toEqual(once);
    expect(await positionOf(database)).toBeGreaterThanOrEqual(position);
  }
  expect(await expectEqualWarehouses(database)).toEqual({
    copied: ["3\tthird"],
    days: ["1\tfirst\tadded", "1\tfirst\tnew", "2\tsecond\tnew", "day=added", "day=emptied", "day=new"],
    moved: ["4\tfourth"],
  });
  expect((await target.constraints(name("copied"))).primaryKeys).toMatchObject([{ name: `${database}_key` }]);
});

test("an idle database's position follows the log, so the expiry of its events is no loss", async () => {
  const { skep, database } = await deploy({ autoRecover: false });
  const days = await createDays(database, "days", ["a"]);
  const busy = `busy_${database}`;
  await whileServing(skep, {}, async () => {
    await streamed(database);
    await hive.sql("source", `create database ${busy}`);
    await createDays(busy, "days", ["a", "b"]);
    await streamed(database);
  });
  await hive.backingSql("source", `delete from "NOTIFICATION_LOG" where "DB_NAME" in ($1, $2)`, [database, busy]);
  await insertRow(days, "a", 2, "awake");
  await skep.sync();
  expect(await expectEqualWarehouses(database)).toEqual({ days: ["1\tfirst\ta", "2\tawake\ta", "day=a"] });
});

test("an overwrite that is logged only as a partition's new DDL time replaces its files", async () => {
  const { skep, database, name } = await deploy();
  const days = await createDays(database, "days", ["a", "b"]);
  await whileServing(skep, {}, async () => {
    await streamed(database);
    // Of the same name and length, so that no statistic tells of it.
    await hive.write(`${days.sd?.location}/day=a/first`, "2,other\n");
    const touched = (await source.partitions(name("days"), ["day=a"])).map((one) => ({
      ...one,
      parameters: new Map(one.parameters).set("transient_lastDdlTime", "2000000000"),
    }));
    await source.alterPartitions(name("days"), touched);
    await streamed(database);
  });
  expect(await expectEqualWarehouses(database)).toEqual({ days: ["1\tfirst\tb", "2\tother\ta", "day=a", "day=b"] });
});

test("a partition whose key is a timestamp is added and dropped", async () => {
  const { skep, database, name, sql } = await deploy();
  const at = (time: string) => `partition (taken = '${time}')`;
  await sql(
    "create table readings (id int) partitioned by (taken timestamp)",
    `alter table readings add ${at("2021-03-04 00:00:00.0")}`,
  );
  await whileServing(skep, {}, async () => {
    const partitionsAfter = async (change: string) => {
      await sql(`alter table readings ${change}`);
      await streamed(database);
      const names = await target.partitionNames(name("readings"));
      expect(names).toEqual(await source.partitionNames(name("readings")));
      return names;
    };
    await streamed(database);
    expect(await partitionsAfter(`add ${at("2021-03-05 00:00:00.0")} ${at("2021-03-06 07:08:09.120")}`)).toHaveLength(
      3,
    );
    expect(await partitionsAfter(`drop ${at("2021-03-04 00:00:00.0")}, ${at("2021-03-05 00:00:00.0")}`)).toEqual([
      expect.stringContaining("2021-03-06"),
    ]);
  });
});
