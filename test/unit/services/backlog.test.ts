import { expect, test, vi } from "vitest";
import { externalTable, partition } from "../../support/catalog.ts";
import { deploy, nameOf } from "./deployment.ts";

test("a sweep that falls due during an outage does not make the backlog's alters be listed", async () => {
  const { needs, finish, pass, views, wait } = await deploy({}, { sweepEvery: "1m" });
  const { bus, source, target } = needs;
  const name = nameOf("days");
  await source.createTable(externalTable(name, { partitionedBy: ["day"] }));
  await source.addPartitions(name, [partition(await source.table(name), ["a"])]);
  await finish(wait());

  const publish = bus.publish;
  let comeBack = () => {};
  const isBack = new Promise<void>((resolve) => {
    comeBack = resolve;
  });
  bus.publish = async (topic, ...rest) => {
    if (topic === "events") await isBack;
    return publish.call(bus, topic, ...rest);
  };
  const [held] = await source.partitions(name, ["day=a"]);
  for (let mark = 1; mark <= 300; mark++) {
    await source.alterPartitions(name, [{ ...held, parameters: new Map(held.parameters).set("mark", String(mark)) }]);
    if (mark === 100) await pass(70_000);
  }
  const list = vi.spyOn(views.dumpWriter, "list");
  comeBack();
  await finish(wait());

  expect((await target.partitions(name, ["day=a"]))[0]?.parameters?.get("mark")).toBe("300");
  expect(list.mock.calls.filter(([uri]) => uri.endsWith("day=a")).length).toBeLessThanOrEqual(2);
});
