import { expect, test } from "vitest";
import { deltaDirectory, insertOnlyTable, partition } from "../support/catalog.ts";
import { deploy, expectEqualWarehouses, hive } from "../support/end-to-end.ts";

test.each([
  ["ADD PARTITION", "alter table $ add partition (day = 'tue')"],
  ["MSCK REPAIR", "msck repair table $"],
])("%s on a directory with a transactional table's older rows brings them, though no commit does", async (_, sql) => {
  const { skep, database, name } = await deploy();
  const days = await hive.create(insertOnlyTable(name("days"), { partitionedBy: ["day"] }));
  await hive.metastores.source.addPartitions(name("days"), [partition(days, ["mon"])]);
  await hive.insert(days, "1,one\n", { partition: "mon" });
  skep.start("run");
  await skep.wait();

  await hive.write(`${days.sd?.location}/day=tue/${deltaDirectory(1n)}/000000_0`, "2,two\n");
  await hive.sql("source", sql.replace("$", `${database}.days`));
  await skep.wait();
  expect(await expectEqualWarehouses(database)).toEqual({ days: ["1\tone\tmon", "2\ttwo\ttue", "day=mon", "day=tue"] });
});
