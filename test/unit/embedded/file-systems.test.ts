import { readdirSync, type StatsFs, statfsSync } from "node:fs";
import { expect, it, vi } from "vitest";
import { fileIn, newPlace, stateAt } from "./places.ts";

// Mounting a file system takes privileges, so these tests only change what one says of itself.
vi.mock("node:fs", async (original) => ({ ...(await original<object>()), statfsSync: vi.fn() }));

const ROOMY = { type: 0xef53, bsize: 4096, blocks: 1e6, bavail: 1e5 };

it.each([
  ["is full", { bavail: 0 }, /cannot be written.*free some space/],
  ["is NFS", { type: 0x6969 }, /network file system.*local disk/],
])("makes no store on a file system that %s", async (_, differences, message) => {
  vi.mocked(statfsSync).mockReturnValue({ ...ROOMY, ...differences } as StatsFs);
  const place = newPlace();
  await expect(stateAt(place)).rejects.toThrow(message);
  expect(readdirSync(fileIn(place))).toEqual([]);
});
