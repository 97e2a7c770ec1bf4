import { expect, test } from "vitest";
import { externalTable, partition } from "../support/catalog.ts";
import { dirtied } from "../support/deployment.ts";
import { deploy, expectEqualWarehouses, hive } from "../support/end-to-end.ts";

test("a backlog of alters is merged, and none passes a drop or a change of files", async () => {
  const { skep, database, name } = await deploy();
  const { source, target } = hive.metastores;
  const days = name("days");
  const table = await hive.create(externalTable(days, { partitionedBy: ["day"] }));
  const add = async (day: string, rows: string) => {
    await hive.write(`${table.sd?.location}/day=${day}/rows`, rows);
    await source.addPartitions(days, [partition(table, [day])]);
  };
  for (const day of ["a", "b"]) await add(day, "1,old\n");
  const services = skep.startServices();
  await skep.wait();
  await services.tailer.stop();

  const touch = async (mark: string) => {
    const marked = (stored) => ({ ...stored, parameters: new Map(stored.parameters).set("mark", mark) });
    await source.alterTable(days, marked(await source.table(days)));
    for (const one of await source.partitions(days, ["day=a", "day=b"]))
      await source.alterPartitions(days, [marked(one)]);
  };
  for (let pass = 0; pass < 30; pass++) await touch(`pass ${pass}`);
  await source.dropPartitions(days, ["day=b"]);
  await add("b", "2,new\n");
  const before = await target.currentEventId();
  skep.start("run", "tailer");
  await skep.wait();

  expect(await expectEqualWarehouses(database)).toEqual({ days: ["1\told\ta", "2\tnew\tb", "day=a", "day=b"] });
  const marksOf = async (part: string) =>
    (await hive.sql("target", `describe formatted ${database}.days ${part}`)).join().match(/pass \d+/g);
  expect([await marksOf(""), await marksOf("partition (day='a')"), await marksOf("partition (day='b')")]).toEqual([
    ["pass 29"],
    ["pass 29"],
    null,
  ]);
  expect(dirtied(services["load-applier"].output.stderr).filter((line) => line.includes(".days"))).toEqual([]);
  const written = (await target.notifications(before, 1000)).filter(({ dbName }) => dbName === database);
  expect(written.length).toBeLessThan(45);
});
