import { expect, test } from "vitest";
import { externalTable, insertOnlyTable } from "../support/catalog.ts";
import { dirtied, EMBEDDED } from "../support/deployment.ts";
import { deploy, hive } from "../support/end-to-end.ts";
import { eventually } from "../support/warehouses.ts";
import { canRead, chmod, fileIdsIn } from "./support/hdfs.ts";
import { createDays, insertRow } from "./support/plain-writes.ts";
import { NO_SWEEPS } from "./support/shared-deployment.ts";
import { dumped } from "./support/stages.ts";

const ACID = "stored as orc tblproperties ('transactional'='true')";

test.for([
  ["Kafka and Redis", {}],
  ["the embedded store", EMBEDDED],
] as const)("goes on from what the first release left in %s, and copies no byte again", async ([_, store]) => {
  const policy = { ...NO_SWEEPS, rename: {} as Record<string, string> };
  const { skep, database, name, sql } = await deploy(policy, store);
  const replica = `${database}_dr`;
  skep.configure({ ...policy, databases: [database], rename: { [database]: replica } }, store);
  const ledger = await hive.create(insertOnlyTable(name("ledger")));
  const secrets = await hive.create(externalTable(name("secrets")));
  const days = await createDays(database, "days", ["mon"]);
  await hive.insert(ledger, "1,first\n");
  await sql(
    `create table orders (id int) ${ACID}`,
    "insert into orders values (1), (2)",
    `create view seen as select id from ${database}.ledger`,
  );
  const secret = await insertRow(secrets, null, 1, "secret");
  await chmod(secret, "600");

  // It leaves an open replay, dumps that are not loaded, and events that are not dumped.
  skep.isReleased = true;
  await skep.sync();
  const open = await hive.begin(ledger);
  await hive.writeDelta(open, ledger, "2,open\n");
  await skep.sync();
  const dumping = skep.start("run", "tailer", "dump-writer");
  await insertRow(days, "mon", 2, "dumped");
  await dumped(skep);
  await dumping.stop();
  const tailing = skep.start("run", "tailer");
  await insertRow(days, "mon", 3, "tailed");
  const eventId = await hive.metastores.source.currentEventId();
  await eventually("the tailer", async () => BigInt((await skep.status()).watermarks.tailed) >= eventId);
  await tailing.stop();

  const fileIds = async () =>
    (
      await Promise.all(
        ["ledger", "secrets", "days", "orders"].map(async (table) =>
          fileIdsIn(await hive.locationOf("target", { database: replica, table })),
        ),
      )
    ).flat();
  const before = await fileIds();
  const copy = `${await hive.locationOf("target", { database: replica, table: "secrets" })}/secret`;
  expect(await canRead("eve", copy)).toBe(true);

  skep.isReleased = Boolean(process.env.SKEP_TEST_RELEASE);
  await hive.writers.source.commit(open);
  const running = skep.start("run");
  await skep.wait();

  expect(await hive.contents("target", replica)).toEqual(await hive.contents("source", database));
  expect(await hive.rows("target", `${replica}.seen`)).toEqual(["1", "2"]);
  expect(await fileIds()).toEqual(expect.arrayContaining(before));
  expect((await skep.status()).progress.bytesCopied).toBe("2,open\n2,dumped\n3,tailed\n".length);
  expect(await canRead("eve", copy)).toBe(false);
  expect(dirtied(running.output.stderr)).toEqual([expect.stringMatching(/\.seen: Dirty: Its query should be/)]);
  expect((await skep.report("verify", "--checksums")).outcome).toBe("equal");

  // The first release kept no history, so these have only what was read from their replicas since.
  const rows = await hive.contents("source", database);
  const drop = ["--before-event", String((await hive.metastores.source.currentEventId()) + 1n)];
  await sql("drop table orders purge", "truncate table days");
  await skep.wait();
  await skep.report("restore", database, ...drop, "--as", `rescue_${database}`);
  expect(await hive.contents("target", `rescue_${database}`)).toEqual(rows);

  await running.stop();
  skep.isReleased = true;
  expect(await skep.run("sync")).toMatchObject({ code: 1, stderr: expect.stringContaining("in format 2") });
});
