import { expect, it, vi } from "vitest";
import { Overwrites } from "../../../libs/formats/acid/overwrites.ts";
import { insertOnlyTable } from "../../support/catalog.ts";

it("overwritten files wait for a reader that began while the overwrite was still being committed", async () => {
  const name = { database: "shop", table: "orders" };
  let [open, isCommitting] = [[] as bigint[], true];
  const target = {
    openTransactions: async () => open.map((id) => ({ id, user: "ann" })),
    writeIds: async () => ({ highest: 2n, open: [], aborted: [] }),
    // It is asked just before the files are moved, and this answer ends that.
    compactions: vi.fn(async () => [{}]),
  };
  const overwrites = new Overwrites();
  const look = () =>
    overwrites.keepDue({ target } as never, async (_, work) => {
      if (!isCommitting) await work(insertOnlyTable(name));
      return !isCommitting;
    });
  overwrites.add(name, "hdfs://target/orders");
  await look();
  [open, isCommitting] = [[7n], false];
  await look();
  await look();
  expect(target.compactions).not.toHaveBeenCalled();

  // A later reader sees the new files, and is not waited for.
  open = [8n];
  await look();
  expect(target.compactions).toHaveBeenCalledOnce();
});
