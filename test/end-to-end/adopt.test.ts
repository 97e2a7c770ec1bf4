import { expect, test } from "vitest";
import { externalTable, insertOnlyTable } from "../support/catalog.ts";
import { deploy, expectEqualWarehouses, hive } from "../support/end-to-end.ts";
import { fileIdsIn, hdfs } from "./support/hdfs.ts";

test("a replica of Hive's is refused by name, and with adopt taken over in mid-workload with no old file copied", async () => {
  const { skep, database, name, sql } = await deploy();
  const notes = await hive.create(insertOnlyTable(name("notes")));
  const moved = await hive.create(insertOnlyTable(name("moved")));
  const reborn = await hive.create(insertOnlyTable(name("reborn")));
  const logs = await hive.create(externalTable(name("logs")));
  await sql(
    "create table orders (id int, item string) partitioned by (day string) stored as orc tblproperties ('transactional'='true')",
    "insert into orders partition (day='a') values (1, 'honey'), (2, 'wax')",
    "create view recent as select * from notes",
  );
  for (const table of [notes, moved, reborn]) await hive.insert(table, "1,old\n");
  for (const file of ["kept", "rewritten"]) await hive.write(`${logs.sd?.location}/${file}`, "1,old\n");

  const settings = `with ('hive.repl.replica.external.table.base.dir'='${skep.baseDirectory}', 'hive.repl.dump.metadata.only.for.external.table'='false', 'hive.distcp.privileged.doAs'='${hdfs.user}')`;
  const cycle = async () => {
    await hive.sql("source", `repl dump ${database} ${settings}`);
    await hive.sql("target", `repl load ${database} into ${database} ${settings}`);
  };
  await cycle();
  const open = await hive.begin(notes);
  await hive.writeDelta(open, notes, "2,open during the last load\n");
  await hive.insert(notes, "3,committed above it\n");
  await cycle();
  expect(await hive.metastores.target.replayedTransactions(`${database}.*`)).toContain(open);
  await hive.sql("target", `create external table ${database}.theirs (id int)`);

  const fileIdsOf = async (table: string) => fileIdsIn(await hive.locationOf("target", name(table)), "rewritten");
  const old = (await Promise.all(["notes", "moved", "logs", "orders"].map(fileIdsOf))).flat();
  expect(old.length).toBeGreaterThanOrEqual(5);

  await sql("alter table moved rename to arrived", "drop table reborn", "update orders set item = 'comb' where id = 2");
  await hive.insert(await hive.create(insertOnlyTable(name("reborn"))), "1,new\n");
  await hive.write(`${logs.sd?.location}/rewritten`, "1,new\n");

  const refused = await skep.run("sync");
  expect(refused.code).toBe(1);
  expect(refused.stderr).toMatch(new RegExp(`${database} is a replica that Hive's REPL LOAD made.*adopt: true`));
  expect(await hive.rows("target", `${database}.moved`)).toEqual(["1\told"]);

  skep.configure({ adopt: true });
  skep.start("run");
  for (let row = 4; row < 8; row++) await hive.insert(notes, `${row},during the take-over\n`);
  await hive.writers.source.commit(open);
  await skep.wait();

  await hive.sql("target", `drop table ${database}.theirs`);
  expect(await expectEqualWarehouses(database)).toMatchObject({
    notes: { length: 7 },
    arrived: ["1\told"],
    reborn: ["1\tnew"],
    logs: ["1\tnew", "1\told"],
  });
  const now = (await Promise.all(["notes", "arrived", "logs", "orders"].map(fileIdsOf))).flat();
  expect(now).toEqual(expect.arrayContaining(old));
  expect(await hive.metastores.target.replayedTransactions(`${database}.*`)).toEqual([]);
});
