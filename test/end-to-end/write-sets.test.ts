import { expect, test } from "vitest";
import { baseDirectory, deltaDirectory, fullAcidTable, partition } from "../support/catalog.ts";
import { deploy, hive } from "../support/end-to-end.ts";
import { eventually } from "../support/warehouses.ts";

const deleteDelta = (writeId: bigint) => `delete_${deltaDirectory(writeId)}`;

test("an update whose legs lie in two partitions keeps both, and conflicts leg by leg", async () => {
  const { skep, database, name } = await deploy();
  const table = await hive.create(fullAcidTable(name("orders"), { partitionedBy: ["day"] }));
  await hive.metastores.source.addPartitions(name("orders"), [partition(table, ["old"]), partition(table, ["new"])]);
  await skep.sync();
  const writer = hive.writers.source;
  /** The bytes are never read as ORC: only the directories matter here. */
  const begin = async (...legs: [string, (writeId: bigint) => string][]) => {
    const transaction = await writer.openTransaction();
    for (const [day, directory] of legs)
      await hive.writeDelta(transaction, table, "leg", { partition: day, directory });
    return transaction;
  };
  const moving = await begin(["old", deleteDelta], ["new", (writeId) => deltaDirectory(writeId, 1)]);
  const deleting = await begin(["old", deleteDelta]);
  const overwriting = await begin(["new", baseDirectory]);
  // Split by the writer: both legs have one statement id.
  const updating = await begin(["new", deleteDelta], ["new", deltaDirectory]);
  for (const transaction of [deleting, overwriting, updating, moving]) await writer.commit(transaction);
  await writer.commit(await begin(["old", deleteDelta]));
  await skep.sync();

  // What the overwrite covers has left the target's table for its history. The source waits for its cleaner.
  const covered = `day=new/${deltaDirectory(1n, 1)}`;
  const uncovered = (await hive.files("source", name("orders"))).filter((file) => !file.includes(covered));
  // That waits for any query that is open on the target, and other tests run some.
  const held = () => hive.files("target", name("orders"));
  await eventually("the move", async () => {
    if ((await held()).length > uncovered.length) await skep.sync();
    return (await held()).length === uncovered.length;
  });
  expect(await held()).toEqual(uncovered);
  const leg = (day: string, operation: string) => ({ table: `${database}.orders`, partition: `day=${day}`, operation });
  const report = await skep.report("txn", String(moving));
  expect(report.legs).toEqual(expect.arrayContaining([leg("old", "delete"), leg("new", "insert")]));
  expect(report.legs).toHaveLength(2);
  expect(report.overlapping).toEqual([
    { transaction: String(deleting), conflicts: [{ ours: leg("old", "delete"), theirs: leg("old", "delete") }] },
    { transaction: String(overwriting), conflicts: [{ ours: leg("new", "insert"), theirs: leg("new", "overwrite") }] },
    { transaction: String(updating), conflicts: [] },
  ]);
  expect((await skep.run("txn", String(moving))).stdout).toContain(
    `its overwrite and this insert in ${database}.orders day=new`,
  );
  expect(await skep.run("txn", "999999999")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("No write set"),
  });
});
