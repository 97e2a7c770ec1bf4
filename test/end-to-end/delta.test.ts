import { text } from "node:stream/consumers";
import { expect, test } from "vitest";
import { commitPathOf } from "../../libs/model/commit-logs/delta-log.ts";
import { parseUri } from "../../libs/support/uri.ts";
import { externalTable } from "../support/catalog.ts";
import { deploy, hive } from "../support/end-to-end.ts";
import { nativeHdfsStorage } from "../support/hdfs-storages.ts";
import { eventually } from "../support/warehouses.ts";

const at = (location: string) => `spark_catalog.delta.\`${location}\``;

test("a Delta table follows a live writer with no event, and a reader of the replica never fails", {
  timeout: 600_000,
}, async () => {
  const { skep, database, name } = await deploy({ sweepEvery: "1h" });
  const home = `${hive.info.roots.source}/lake/${database}`;
  const [source, copy] = [`${home}/orders`, `${skep.baseDirectory}${parseUri(home).path}/orders`];
  const register = (table: string) =>
    hive.create(
      externalTable(name(table), {
        location: `${home}/${table}`,
        parameters: { "spark.sql.sources.provider": "delta" },
      }),
    );
  const properties = "'delta.enableDeletionVectors' = 'true', 'delta.checkpointInterval' = '3'";
  await hive.spark(
    "source",
    `create table ${at(source)} using delta tblproperties (${properties}) as select id from range(0, 10, 1, 1)`,
  );
  await register("orders");
  skep.start("run");
  await skep.wait();

  // Delta writes its log without CRCs, so HDFS has no checksum that could show two such files to be equal.
  const native = nativeHdfsStorage(parseUri(home).fileSystem, { kind: "hdfs", user: hive.info.hdfs?.user } as never);
  const first = `${source}/${commitPathOf(0)}`;
  expect([await hive.storage.checksum(first), await native.checksum(first)]).toEqual([undefined, undefined]);
  expect(await text(native.read(first))).toContain("commitInfo");
  await native.close();

  const counts = new Set<string>();
  let isWriting = true;
  const reading = (async () => {
    while (isWriting)
      for (const count of await hive.spark("target", `select count(id) from ${at(copy)} where id >= 0`))
        counts.add(count);
  })();
  const insert = (id: number) => `insert into ${at(source)} values (${id})`;
  await hive.spark("source", insert(10), insert(11), `delete from ${at(source)} where id in (1, 2, 3)`, insert(12));
  await eventually("the last commit", () => hive.storage.status(`${copy}/${commitPathOf(4)}`));
  isWriting = false;
  await reading;
  expect([...counts].filter((count) => !["9", "10", "11", "12"].includes(count))).toEqual([]);
  expect(counts.size).toBeGreaterThan(1);

  // Its absolute paths are then in a sidecar of its last checkpoint.
  const clone = at(`${home}/clone`);
  await hive.spark(
    "source",
    `create table ${clone} shallow clone ${at(source)}`,
    `alter table ${clone} set tblproperties ('delta.checkpointPolicy' = 'v2', 'delta.checkpointInterval' = '1')`,
    `insert into ${clone} values (13)`,
  );
  await register("clone");
  expect(await skep.run("wait")).toMatchObject({ code: 1, stderr: expect.stringContaining("shallow clone") });
  expect((await skep.status()).incomplete).toMatchObject([{ name: `${database}.clone` }]);

  await skep.stopAll();
  await hive.storage.rename(home, `${home}-hidden`);
  const sums = [0, 2, 4].map((version) => `select sum(id) from ${at(copy)} version as of ${version}`);
  expect(await hive.spark("target", ...sums)).toEqual(["45", "66", "72"]);
});

test("on S3, a Delta table is incomplete unless its commits hold their times, and is then read right by time", async () => {
  const externalBaseDir = `${hive.info.s3?.roots.target}/replica/delta${Date.now()}`;
  const { skep, database, name } = await deploy({ sweepEvery: "1h", externalBaseDir });
  const location = `${hive.info.roots.source}/lake/${database}/orders`;
  const timed = "tblproperties ('delta.enableInCommitTimestamps' = 'true')";
  await hive.spark("source", `create table ${at(location)} using delta ${timed} as select 1 as id`);
  await hive.create(externalTable(name("orders"), { location, parameters: { "spark.sql.sources.provider": "delta" } }));
  const now = async () => (await hive.spark("source", "select cast(current_timestamp() as string)"))[0];
  const between = await now();
  await hive.spark("source", `insert into ${at(location)} values (2)`);
  await skep.sync();
  await hive.storage.rename(location, `${location}-hidden`);
  const copy = at(await hive.locationOf("target", name("orders")));
  const sums = [`select sum(id) from ${copy} timestamp as of '${between}'`, `select sum(id) from ${copy}`];
  expect(await hive.spark("target", ...sums)).toEqual(["1", "3"]);

  await hive.storage.rename(`${location}-hidden`, location);
  await hive.spark("source", `alter table ${at(location)} set ${timed.replace("true", "false")}`);
  expect(await skep.run("sync")).toMatchObject({ code: 1, stderr: expect.stringContaining("TIMESTAMP AS OF") });
});
