import { expect, test } from "vitest";
import { deploy, hive } from "../support/end-to-end.ts";
import { eventually } from "../support/warehouses.ts";
import { addDay, createDays } from "./support/plain-writes.ts";
import { DUMPING, dumped, positionOf, streamed, WITHOUT_COPIER, whileServing, withState } from "./support/stages.ts";

const { source, target } = hive.metastores;

test("a second bootstrap does not move a database's position before its tables have caught up", async () => {
  const { skep, database, name } = await deploy();
  const days = await createDays(database, "days", ["a"]);
  await whileServing(skep, {}, () => streamed(database));
  await addDay(days, "b");
  const addedAt = await source.currentEventId();
  await withState(skep, ({ dumpCursor }, state) => state.commit([dumpCursor.delete()]));
  await whileServing(skep, { services: DUMPING }, () => dumped(skep));

  await whileServing(skep, { services: WITHOUT_COPIER }, async () => {
    await withState(skep, ({ progress }) =>
      eventually("the copy to be ordered", async () => ((await progress.get())?.bytesPending ?? 0) > 0),
    );
    expect(await target.partitionNames(name("days"))).toEqual(["day=a"]);
    expect(await positionOf(database)).toBeLessThan(addedAt);
    await whileServing(skep, { services: ["external-table-copier"] }, () => streamed(database));
  });
  expect(await target.partitionNames(name("days"))).toEqual(["day=a", "day=b"]);
});
