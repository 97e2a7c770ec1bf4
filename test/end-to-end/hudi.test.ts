import { expect, onTestFinished, test } from "vitest";
import { hudiBarrier } from "../../libs/model/commit-logs/hudi-cleans.ts";
import { hudiTimeline } from "../../libs/model/commit-logs/hudi-timeline.ts";
import { listLog } from "../../libs/storage/commit-logs.ts";
import { parseUri } from "../../libs/support/uri.ts";
import { externalTable, partition } from "../support/catalog.ts";
import { dirtied } from "../support/deployment.ts";
import { deploy, hive } from "../support/end-to-end.ts";
import { createHudiTable, startHudi } from "../support/hudi.ts";
import { eventually } from "../support/warehouses.ts";

test("a partitioned Hudi table follows a live writer, and a reader of the replica sees only whole commits", {
  timeout: 900_000,
}, async () => {
  const [{ skep, database, name }, { spark, read, stop }] = await Promise.all([
    deploy({ sweepEvery: "1h" }),
    startHudi(hive.info),
  ]);
  onTestFinished(stop);
  const home = `${hive.info.roots.source}/lake/${database}`;
  const [source, copy] = [`${home}/orders`, `${skep.baseDirectory}${parseUri(home).path}/orders`];
  await spark(createHudiTable("orders", source), "insert into orders values (1, 0, 'mon'), (2, 0, 'tue')");
  // As Hudi's own tool registers it: twice, on one directory.
  const register = async (table: string) => {
    const parameters = { "spark.sql.sources.provider": "hudi" };
    return hive.create(externalTable(name(table), { location: source, partitionedBy: ["day"], parameters }));
  };
  const tables = [await register("orders_ro"), await register("orders_rt")];
  const addPartition = async (day: string) => {
    for (const table of tables)
      await hive.metastores.source.addPartitions(name(table.tableName), [
        partition(table, [day], { location: `${source}/${day}` }),
      ]);
  };
  await addPartition("mon");
  await addPartition("tue");
  const running = skep.start("run");
  await skep.wait();

  const [seen, states] = [new Set<string>(), ["1mon0,2tue0"]];
  let isWriting = true;
  const reading = (async () => {
    while (isWriting) seen.add(await read(copy));
  })();
  for (const amount of [1, 2, 3, 4]) {
    await spark(`update orders set amount = ${amount}`);
    states.push(`1mon${amount},2tue${amount}`);
  }
  const last = "1mon4,2tue4,3wed0";
  await spark("insert into orders values (3, 0, 'wed')");
  await addPartition("wed");
  await Promise.race([reading, eventually("the last commit", async () => seen.has(last))]);
  isWriting = false;
  await reading;
  expect([...seen].filter((state) => ![...states, last].includes(state))).toEqual([]);
  expect(seen.size).toBeGreaterThan(2);

  await skep.wait();
  expect((await skep.report("verify", "--checksums")).outcome).toBe("equal");
  // Hudi's archiving and cleaning may change a file between its listing and its copy.
  expect(dirtied(running.output.stderr).filter((line) => !line.includes("changed or vanished before"))).toEqual([]);
  const timeline = (await hive.storage.list(`${copy}/.hoodie/timeline`)).map((entry) => entry.name);
  expect(timeline).toEqual(expect.arrayContaining(["history", expect.stringMatching(/\.clean$/)]));
  expect(await hive.sql("target", `show partitions ${database}.orders_rt`)).toEqual(["day=mon", "day=tue", "day=wed"]);

  await skep.report("restore", `${database}.orders_rt`, "--as", `${database}_drill.orders`);
  const drill = { database: `${database}_drill`, table: "orders" };
  const [restored, [monday]] = [
    await hive.locationOf("target", drill),
    await hive.metastores.target.partitions(drill, ["day=mon"]),
  ];
  expect(monday?.sd?.location).toBe(`${restored}/mon`);
  expect(await read(restored)).toBe(last);

  // What keeps readers out of a replica that is behind the cleaner.
  const barrier = `${restored}/${hudiBarrier.pathAmong(await listLog(hive.storage, restored, hudiTimeline))}`;
  await hive.storage.write(barrier, Buffer.from("Skep is bringing this replica past commits"));
  await expect(read(restored)).rejects.toThrow(/replacecommit|commit metadata/i);
  await hive.storage.remove(barrier);

  await skep.report("failover");
  await running.stop();
  await hive.storage.rename(home, `${home}-hidden`);
  await spark(`create table promoted using hudi location '${copy}'`, "delete from promoted where id = 2");
  expect(await read(copy)).toBe("1mon4,3wed0");
  await hive.storage.rename(`${home}-hidden`, home);
  await skep.report("failback", "--yes");
  await skep.sync();
  await hive.storage.rename(copy, `${copy}-hidden`);
  expect(await read(await hive.locationOf("source", name("orders_rt")))).toBe("1mon4,3wed0");
});
