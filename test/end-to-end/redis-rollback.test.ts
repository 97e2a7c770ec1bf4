import { Redis } from "ioredis";
import { expect, test } from "vitest";
import { insertOnlyTable } from "../support/catalog.ts";
import { deploy, expectEqualWarehouses, hive } from "../support/end-to-end.ts";
import { startOwnRedis } from "../support/own-redis.ts";

test("a Redis that comes back without its last writes costs a bootstrap and no rows", async () => {
  const redis = await startOwnRedis(() => []);
  const url = `redis://127.0.0.1:${redis.port}`;
  const { skep, database, name } = await deploy(
    {},
    { storeDir: undefined, kafka: { brokers: hive.info.kafkaBrokers }, redis: { url }, leaseTimeout: "3s" },
  );
  const table = await hive.create(insertOnlyTable(name("notes")));
  const { output } = skep.start("run", "--log-level", "info");
  await skep.wait();
  const operator = new Redis(url);
  await operator.save();
  operator.disconnect();

  await hive.insert(table, "1,forgotten\n");
  await skep.wait();
  await redis.restart();
  await hive.insert(table, "2,later\n");
  await skep.wait();

  expect(output.stderr).toContain("Bootstrap. The source's log was restored, or the place in it was lost.");
  expect((await expectEqualWarehouses(database)).notes).toHaveLength(2);
});
