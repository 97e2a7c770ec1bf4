import { setImmediate } from "node:timers/promises";
import { expect, test, vi } from "vitest";
import { syncDirectory } from "../../../libs/storage/local/directories.ts";

const begun = vi.hoisted((): (() => void)[] => []);
vi.mock("node:fs/promises", () => ({
  open: async () => ({ sync: () => new Promise<void>((end) => begun.push(end)), close: async () => {} }),
}));

test("callers share a sync, but only one that began after they called", async () => {
  const done: string[] = [];
  for (const caller of ["first", "second", "third"]) {
    void syncDirectory("/data").then(() => done.push(caller));
    await setImmediate();
  }
  begun[0]?.();
  await setImmediate();
  expect(done).toEqual(["first"]);
  begun[1]?.();
  await setImmediate();
  expect([done, begun.length]).toEqual([["first", "second", "third"], 2]);
});
