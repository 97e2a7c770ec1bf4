import { expect, test } from "vitest";
import { deploy, expectEqualWarehouses } from "../support/end-to-end.ts";
import { fileIdsOf } from "./support/evidence.ts";
import { addDay, createDays } from "./support/plain-writes.ts";
import { withState } from "./support/stages.ts";

test("a dump cursor that is empty or garbled costs a bootstrap, which copies only what is new", async () => {
  const { skep, database, name } = await deploy();
  const days = await createDays(database, "days", ["start"]);
  await skep.sync();
  for (const [day, value] of Object.entries({ a: "", b: '{"generation":"0', c: "{}" })) {
    const copied = await fileIdsOf(name("days"));
    await addDay(days, day);
    await withState(skep, (_, state) => state.commit([{ kind: "set", key: "policy:main", field: "dump", value }]));
    await skep.report("sync", "--timeout", "60s");
    expect(await fileIdsOf(name("days"))).toEqual({ ...copied, [`day=${day}/first`]: expect.any(Number) });
  }
  expect((await expectEqualWarehouses(database)).days).toHaveLength(4 + 4);
});
