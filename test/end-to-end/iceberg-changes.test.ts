import { expect, test } from "vitest";
import { parseUri } from "../../libs/support/uri.ts";
import { dirtied } from "../support/deployment.ts";
import { hive } from "../support/end-to-end.ts";
import { eventually } from "../support/warehouses.ts";
import { createTable, deployForIceberg, insertFrom, rowsOf, versionsOf, wrongLengthsIn } from "./support/iceberg.ts";

const EXPIRE = "older_than => timestamp '2999-01-01 00:00:00', retain_last => 1";

/** With Skep's marks taken out of their names. */
async function filesIn(directory: string): Promise<string[]> {
  const names: string[] = [];
  for await (const page of hive.storage.listInPages(directory)) {
    for (const { name, kind } of page)
      names.push(...(kind === "file" ? [name.replace(/-skep[0-9a-f]+/, "")] : await filesIn(`${directory}/${name}`)));
  }
  return names.sort();
}

test("compaction, expiry, a rollback, a rename, a replace and a purge arrive, and earlier moments can be restored", async () => {
  const { skep, database, home, base, spark } = await deployForIceberg({}, { brake: "off" });
  const [orders, moved, rescue] = [`${database}.orders`, `${database}.moved`, `rescue_${database}`];
  const running = skep.start("run");
  await skep.wait();
  await spark(createTable("orders"), insertFrom("orders", 0), "delete from orders where id in (1, 2)");
  await skep.wait();
  const [early, earlyTime] = [await versionsOf("source", orders), new Date().toISOString()];
  const [first] = await spark(`select snapshot_id from ${orders}.snapshots order by committed_at limit 1`);

  await spark(
    insertFrom("orders", 10),
    `call system.rollback_to_snapshot('${orders}', ${first})`,
    "delete from orders where id = 3",
    `call system.rewrite_data_files(table => '${orders}', options => map('rewrite-all', 'true'))`,
  );
  await skep.wait();
  await spark(`call system.expire_snapshots(table => '${orders}', ${EXPIRE})`, "alter table orders rename to moved");
  await skep.wait();
  const [directory, copy] = [`${home}/tables/orders`, `${base}${parseUri(home).path}/tables/orders`];
  const withoutJson = async (uri: string) => (await filesIn(uri)).filter((name) => !name.endsWith(".json"));
  expect(await withoutJson(copy)).toEqual(await withoutJson(directory));
  expect(await versionsOf("target", moved)).toEqual(await versionsOf("source", moved));

  const named = (await skep.report("files", moved, "--target")).directories.flatMap(({ files }) => files);
  expect(named).toHaveLength((await withoutJson(copy)).length + 1);

  // The new table shares the renamed one's directory.
  await spark(
    "create table orders using iceberg as select 1 as id",
    "replace table orders using iceberg as select 2 as other",
  );
  await skep.wait();
  const [late, lateTime] = [await rowsOf("source", moved), new Date().toISOString()];
  await spark("drop table moved purge");
  await eventually("the purge", async () => (await withoutJson(copy)).length === (await withoutJson(directory)).length);
  expect(await rowsOf("target", orders)).toEqual(['{"other":2}']);
  expect((await skep.report("verify")).outcome).toBe("equal");
  expect((await skep.report("history")).removals.map(({ action }) => action)).toEqual(["dropped", "expired"]);
  expect(dirtied(running.output.stderr)).toEqual([]);

  await skep.report("restore", orders, "--at", earlyTime, "--as", `${rescue}.early`);
  await skep.report("restore", moved, "--at", lateTime, "--as", `${rescue}.late`);
  await running.stop();
  await Promise.all([home, base].map((uri) => hive.storage.rename(uri, `${uri}-hidden`)));
  expect(await versionsOf("target", `${rescue}.early`)).toEqual(early);
  await hive.spark("target", `delete from ${rescue}.late where id = 9`);
  expect(await rowsOf("target", `${rescue}.late`)).toEqual(late.filter((row) => !row.includes('"n9"')));
});

test("a commit on the replica is reported and undone, and so is a file that it has lost", async () => {
  const { skep, database, spark } = await deployForIceberg();
  const orders = `${database}.orders`;
  await spark(createTable("orders"), insertFrom("orders", 0), "delete from orders where id = 1");
  const running = skep.start("run");
  await skep.wait();
  await hive.spark("target", `insert into ${orders} values (99, 'stranger', 'a')`);
  const [stranger = ""] = await hive.spark("target", `select _file from ${orders} where id = 99`);
  expect((await skep.run("verify")).code).toBe(1);
  await spark("delete from orders where id = 2");
  await skep.wait();
  expect(await versionsOf("target", orders)).toEqual(await versionsOf("source", orders));
  expect(running.output.stderr).toMatch(/Someone else had written \S+metadata.json into the replica/);
  expect(await hive.storage.status(stranger)).toBeUndefined();

  for (const content of [0, 1]) {
    const [file = ""] = await hive.spark("target", `select file_path from ${orders}.files where content = ${content}`);
    await hive.storage.remove(file);
  }
  expect(JSON.parse((await skep.run("verify", "--json")).stdout).policies[0].counts.drift).toBe(1);
  await skep.wait();
  expect(await rowsOf("target", orders)).toEqual(await rowsOf("source", orders));
  expect(await wrongLengthsIn(orders)).toEqual([]);
});

test("after a failover Spark writes to the replica, and the failback brings that home", async () => {
  const { skep, database, home, base, spark } = await deployForIceberg();
  const [orders, split] = [`${database}.orders`, `${database}.split`];
  await Promise.all(
    ["orders", "split"].map((table) =>
      spark(createTable(table), insertFrom(table, 0), `delete from ${table} where id = 1`),
    ),
  );
  await skep.sync();
  await skep.report("failover");
  await spark("delete from split where id = 9");
  const diverged = await rowsOf("source", split);
  await hive.spark(
    "target",
    `delete from ${orders} where id = 3`,
    insertFrom(orders, 10),
    `delete from ${split} where id = 5`,
  );
  const expected = await Promise.all([orders, split].map((table) => versionsOf("target", table)));

  const report = await skep.report("failback", "--yes");
  await skep.sync();
  expect((await skep.report("verify")).outcome).toBe("equal");
  await hive.storage.rename(base, `${base}-hidden`);
  expect(await Promise.all([orders, split].map((table) => versionsOf("source", table)))).toEqual(expected);
  expect(await hive.locationOf("source", { database, table: "orders" })).toBe(`${home}/tables/orders`);
  expect(await rowsOf("source", report.diverged[0].setAsideAs)).toEqual(diverged);
});

test("views follow a renamed database, in the replica and in a drill", async () => {
  const { skep, database, spark } = await deployForIceberg();
  const [replica, drill] = [`dr_${database}`, `drill_${database}`];
  skep.configure({ databases: [database], rename: { [database]: replica } });
  await spark(
    "create table orders using iceberg as select 1 as id",
    `create view seen as select id from ${database}.orders`,
  );
  await skep.sync();
  await skep.report("restore", database, "--as", drill);
  await hive.spark("target", `insert into ${drill}.orders values (2)`);
  expect(await hive.spark("target", `select * from ${replica}.seen`, `select sum(id) from ${drill}.seen`)).toEqual([
    "1",
    "3",
  ]);
});
