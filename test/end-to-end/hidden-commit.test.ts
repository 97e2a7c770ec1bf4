import { expect, test } from "vitest";
import { deltaDirectory, insertOnlyTable, partition } from "../support/catalog.ts";
import { deploy, expectEqualWarehouses, hive } from "../support/end-to-end.ts";
import { eventually } from "../support/warehouses.ts";
import { positionOf, streamed, whileServing, withState } from "./support/stages.ts";

const { source } = hive.metastores;

test("a commit whose file is hidden holds the position back, and arrives once the file is back", async () => {
  const { skep, database, name } = await deploy();
  const days = await hive.create(insertOnlyTable(name("days"), { partitionedBy: ["day"] }));
  await source.addPartitions(name("days"), [partition(days, ["a"])]);
  await hive.insert(days, "1,first\n", { partition: "a" });
  await whileServing(skep, {}, async () => {
    await streamed(database);
    const transaction = await hive.begin(days);
    const writeId = await hive.writeDelta(transaction, days, "2,hidden\n", { partition: "a" });
    const file = `${days.sd?.location}/day=a/${deltaDirectory(writeId)}/000000_0`;
    const hidden = `${hive.info.roots.source}/hidden/${database}`;
    await hive.storage.rename(file, hidden);
    await hive.writers.source.commit(transaction);
    const committedAt = await source.currentEventId();
    await withState(skep, ({ dirty }) =>
      eventually("a failure, or the commit", async () => {
        const hasFailed = [...(await dirty.all()).values()].some(({ failures }) => failures > 0);
        return hasFailed || (await positionOf(database)) >= committedAt;
      }),
    );
    expect.soft(await positionOf(database), "the position waits for the file").toBeLessThan(committedAt);

    await hive.storage.rename(hidden, file);
    await streamed(database);
    await skep.wait();
  });
  expect(await expectEqualWarehouses(database)).toEqual({ days: ["1\tfirst\ta", "2\thidden\ta", "day=a"] });
});
