import { expect, test } from "vitest";
import { dirtied } from "../support/deployment.ts";
import { deploy, expectEqualWarehouses, hive } from "../support/end-to-end.ts";

test("warehouses on the local disk replicate, though Hive spells their locations its own way", async () => {
  const { skep } = await deploy();
  const database = `${skep.prefix}_local`;
  const root = `file://${skep.directory}`;
  skep.configure({ externalBaseDir: `${root}/replica` }, { staging: `${root}/staging` });
  for (const side of ["source", "target"] as const) {
    await hive.sql(
      side,
      `create database ${database} location '${root}/${side}/external' managedlocation '${root}/${side}/managed'`,
    );
  }
  const sql = (...statements: string[]) => hive.sql("source", `use ${database}`, ...statements);
  await sql(
    "create table acid (id int) partitioned by (day string) stored as orc tblproperties ('transactional' = 'true')",
    "create table plain (id int) partitioned by (day string)",
    "insert into acid values (1, 'mon')",
    "insert into plain values (1, 'mon')",
  );
  const running = skep.start("run");
  await skep.wait();
  await sql(
    "insert into acid values (2, 'tue')",
    "update acid set id = 3 where id = 1",
    "insert into plain values (2, 'tue')",
  );
  await skep.wait();
  await sql("alter table acid rename to moved", "alter table plain rename to carried");
  await skep.wait();
  expect(await expectEqualWarehouses(database)).toEqual({
    carried: ["1\tmon", "2\ttue", "day=mon", "day=tue"],
    moved: ["2\ttue", "3\tmon", "day=mon", "day=tue"],
  });
  expect(await hive.locationOf("target", { database, table: "moved" })).toBe(
    `file:${skep.directory}/target/managed/moved`,
  );
  expect(dirtied(running.output.stderr)).toEqual([]);
});
