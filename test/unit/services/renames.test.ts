import { expect, it, vi } from "vitest";
import { plainManagedTable } from "../../support/catalog.ts";
import { nameOf } from "./deployment.ts";
import { deployWith } from "./reshaping/support.ts";

it.each([
  ["copied", {}],
  ["shared", { data: "none", brake: "off" }],
])("a table whose files are %s has all its rows as soon as it has its new name", async (_, keys) => {
  const skep = await deployWith(keys);
  const table = await skep.create(plainManagedTable(nameOf("staged"), { partitionedBy: ["day"] }));
  for (const day of ["1", "2"]) await skep.addPartition(table, day);
  await skep.pass(2_000);
  const alterTable = skep.target.alterTable.bind(skep.target);
  const seen: string[][] = [];
  vi.spyOn(skep.target, "alterTable").mockImplementation(async (name, wanted, expected) => {
    await alterTable(name, wanted, expected);
    if (name.table !== wanted.tableName) seen.push(await skep.rowsOf(wanted.tableName));
  });

  await skep.rename("staged", "published");
  await skep.pass(2_000);

  expect([seen, skep.resyncs()]).toEqual([[["1", "2"]], []]);
});
