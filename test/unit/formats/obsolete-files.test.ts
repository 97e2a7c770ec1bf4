import { expect, it, vi } from "vitest";
import { ObsoleteFiles, obsoleteIn } from "../../../libs/formats/acid/obsolete-files.ts";
import { viewOf } from "../../../libs/formats/acid/write-coverage.ts";
import { insertOnlyTable } from "../../support/catalog.ts";

it.each([
  { current: ["base_2", "delta_3_3_0"], obsolete: ["delta_1_1_0", "000000_0"] },
  { current: ["base_2_v8"], obsolete: ["base_1", "delta_2_2_0", "delete_delta_2_2_0"] },
  { current: ["base_2_v8"], obsolete: ["base_2_v7"] },
  { current: ["000000_0", "delta_1_2_v8", "delta_3_3_0"], obsolete: ["delta_1_1_0", "delete_delta_2_2_0"] },
  // The compaction 9 is still open, and the write 4 has not committed.
  { current: ["delta_1_1_0", "delta_2_2_0", "base_2_v9", "base_4"], obsolete: [] },
])("beside $current, $obsolete are obsolete", ({ current, obsolete }) => {
  const view = viewOf([...current, ...obsolete], (id) => id <= 3n, { highest: 9n, open: [9n], aborted: [] });
  expect(obsoleteIn(view)).toEqual(obsolete);
});

it("overwritten files wait for a reader that began while the overwrite was still being committed", async () => {
  const name = { database: "shop", table: "orders" };
  let [open, isCommitting] = [[] as bigint[], true];
  const target = {
    abilities: async () => ({ marksCompactions: false }),
    openTransactions: async () => open.map((id) => ({ id, user: "ann" })),
    transactions: async () => ({ highest: 6n, open: [], aborted: [] }),
    writeIds: async () => ({ highest: 2n, open: [], aborted: [] }),
    // It is asked just before the files are moved, and this answer ends that.
    compactions: vi.fn(async () => [{}]),
  };
  const files = new ObsoleteFiles();
  const look = () =>
    files.keepDue({ target } as never, async (_, work) => {
      if (!isCommitting) await work(insertOnlyTable(name));
      return !isCommitting;
    });
  files.add(name, "hdfs://target/orders");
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
