import { expect, it } from "vitest";
import { decodeNotification } from "../../../libs/catalog/hive/events/decode.ts";
import { isInstalledBySkep } from "../../../libs/catalog/replicas/chains.ts";
import { insertOnlyTable, partition } from "../../support/catalog.ts";
import { deploy, nameOf } from "./deployment.ts";

it("the target's log tells a resync's partitions from an event's, so that a policy further down copies their files", async () => {
  const { needs, changePolicy, finish, wait } = await deploy({}, { exclude: "orders" });
  const { source, target } = needs;
  const name = nameOf("orders");
  await source.createTable(insertOnlyTable(name, { partitionedBy: ["day"] }));
  const add = async (day: string) => source.addPartitions(name, [partition(await source.table(name), [day])]);
  await add("mon");
  await changePolicy({});
  await finish(wait());
  await add("tue");
  await finish(wait());
  const bodies = (await target.notifications(0n, 1_000)).map((one) => decodeNotification(one).body);
  expect(bodies.filter(({ kind }) => kind === "AddPartitions").map(isInstalledBySkep)).toEqual([true, false]);
});
