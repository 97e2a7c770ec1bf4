import { expect, test } from "vitest";
import { deploy, hive } from "../support/end-to-end.ts";
import { eventually } from "../support/warehouses.ts";

test("what the target has compacted comes from its change management, or else the restore is refused", async () => {
  const { skep, database } = await deploy();
  const [plain, recycled, rescue] = [database, `${database}_recycled`, `rescue_${database}`];
  const both = (statement: (name: string) => string) => [plain, recycled].map(statement);
  await hive.sql(
    "source",
    `create database ${recycled}`,
    ...both((one) => `create table ${one}.orders (id int) stored as orc tblproperties ('transactional' = 'true')`),
  );
  await skep.sync();
  await hive.sql("target", `alter database ${recycled} set dbproperties ('repl.source.for' = 'skep')`);
  skep.start("run");
  await hive.sql("source", ...both((one) => `insert into ${one}.orders values (1), (2)`));
  await skep.wait();
  const time = new Date().toISOString();
  await hive.sql("source", ...both((one) => `delete from ${one}.orders where id = 1`));
  await skep.wait();

  await hive.sql("target", ...both((one) => `alter table ${one}.orders compact 'major' and wait`));
  for (const one of [plain, recycled]) {
    const files = () => hive.files("target", { database: one, table: "orders" }).catch(() => ["delta"]);
    await eventually("the cleaner", async () => (await files()).every((path) => path.startsWith("base_")));
  }
  await skep.wait();

  await skep.report("restore", `${recycled}.orders`, "--at", time, "--as", `${rescue}.recycled`);
  const refused = await skep.run("restore", `${plain}.orders`, "--at", time, "--as", `${rescue}.plain`);
  const [, earliest = ""] = /compacted.*The earliest moment that works is --at (\S+)\./s.exec(refused.stderr) ?? [];
  expect({ code: refused.code, isLater: earliest > time }).toEqual({ code: 1, isLater: true });
  await skep.report("restore", `${plain}.orders`, "--at", earliest, "--as", `${rescue}.plain`);
  expect(await hive.contents("target", rescue)).toEqual({ plain: ["2"], recycled: ["1", "2"] });
});
