import { expect, it, vi } from "vitest";
import { GivenTimes } from "../../../services/load-applier/files/given-times.ts";
import { createMemoryStorage } from "../../fakes/memory-storage.ts";

const URI = "s3a://bucket/file";
const HELD = { length: 1, modifiedAt: 1_000 };

function setUp() {
  const storage = createMemoryStorage({ now: () => HELD.modifiedAt }, { objectStores: ["s3a://bucket"] });
  const put = (modifiedAt: number) => storage.write(URI, Buffer.alloc(1), { modifiedAt });
  return { put, times: new GivenTimes(storage), asked: vi.spyOn(storage, "givenTime") };
}

it("trusts a file system's listing", async () => {
  const { times, asked } = setUp();
  expect(await times.of("hdfs://target/file", HELD)).toBe(HELD.modifiedAt);
  expect(asked).not.toHaveBeenCalled();
});

it("asks an object store once for each upload", async () => {
  const { put, times, asked } = setUp();
  await put(7);
  expect([await times.of(URI, HELD), await times.of(URI, HELD)]).toEqual([7, 7]);
  expect(asked).toHaveBeenCalledOnce();
  await put(8);
  expect(await times.of(URI, { ...HELD, modifiedAt: 2_000 })).toBe(8);
  expect(await times.of(URI, { ...HELD, length: 2 })).toBe(8);
});

it("does not remember that a file was missing", async () => {
  const { put, times } = setUp();
  expect(await times.of(URI, HELD)).toBeUndefined();
  await put(7);
  expect(await times.of(URI, HELD)).toBe(7);
});
