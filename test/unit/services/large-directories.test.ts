import { describe, expect, it, vi } from "vitest";
import { MISSING_DIRECTORY } from "../../../libs/model/manifest.ts";
import { allIn, isPacked, Packer, partsFor } from "../../../libs/model/packed.ts";
import { StorageError } from "../../../libs/support/errors/storage-error.ts";
import { deploy, nameOf } from "./deployment.ts";

const BIG = "hdfs://source/big";
const numbered = (count: number, prefix: string, content: string) =>
  Object.fromEntries(Array.from({ length: count }, (_, index) => [`${prefix}${index}`, content]));

async function setUp(policy: object = {}, packsAbove?: number, objectStores: string[] = []) {
  const deployment = await deploy({ big: BIG }, { brake: "off", ...policy }, {}, objectStores, packsAbove);
  const { storage } = deployment;
  const write = async (files: Record<string, string>) => {
    for (const [path, content] of Object.entries(files)) await storage.write(`${BIG}/${path}`, Buffer.from(content));
  };
  return { ...deployment, write };
}

it("gives back each file of a packed manifest once, in the part that has its path", () => {
  const files = Array.from({ length: 70_000 }, (_, index) => ({
    ...MISSING_DIRECTORY,
    path: `é\n${index}`,
    length: 1,
  }));
  const packer = new Packer();
  for (const file of files) packer.add(file);
  const packed = packer.finish();
  expect([isPacked(packed), packed.files, packed.bytes]).toEqual([true, files.length, files.length]);
  const pathsIn = (found: typeof files) => found.map(({ path }) => path).sort();
  expect(pathsIn(allIn(packed))).toEqual(pathsIn(files));
  const parts = partsFor(packed, files);
  expect(Math.max(...parts.map((part) => part.of(packed).length))).toBeLessThan(5_000);
  for (const part of parts.slice(-2)) expect(pathsIn(part.of(packed))).toEqual(pathsIn(part.of(files)));
});

describe.each([
  ["a file system", []],
  ["an object store", ["hdfs://target"]],
])("a directory that is compared in parts, on %s", (_, objectStores) => {
  it("follows growth, files that become directories and back, and shrinking", async () => {
    const { finish, replicaOf, storage, wait, write } = await setUp({}, 5, objectStores);
    const states = [
      { ...numbered(40, "a", "1"), ...numbered(9, "one/deep/", "1"), two: "1" },
      { ...numbered(30, "a", "22"), one: "2", ...numbered(9, "two/", "2") },
      { last: "3" },
    ];
    for (const files of states) {
      await storage.remove(BIG);
      await write(files);
      await finish(wait());
      expect(await replicaOf("big")).toEqual(files);
    }
  });

  it("shows none of an overwrite until all of it is copied, and keeps the copies through a restart", async () => {
    const parts = await setUp({}, 5, objectStores);
    const { finish, pass, replicaOf, restartApplier, storage, views, wait, write } = parts;
    const [before, after] = [numbered(20, "a", "old"), numbered(300, "a", "newer")];
    await storage.remove(BIG);
    await write(before);
    await finish(wait());
    const reads: string[] = [];
    views.copier.read = async function* (uri, ...rest) {
      if (reads.length >= 250) throw new StorageError("unavailable", "No answer.", "Wait.");
      reads.push(uri);
      yield* storage.read(uri, ...rest);
    };
    await write(after);
    const waiting = wait();
    await pass(20_000);
    expect([reads.length, await replicaOf("big")]).toEqual([250, before]);

    const read = vi.spyOn(storage, "read");
    views.copier.read = (...request) => storage.read(...request);
    await restartApplier();
    await finish(waiting);
    expect(read.mock.calls.filter(([uri]) => uri.startsWith(BIG))).toHaveLength(50);
    expect(await replicaOf("big")).toEqual(after);
    await pass(60_000);
    expect(await storage.list(`${parts.policy.externalBaseDir}/.skep-scratch/main`)).toEqual([]);
  });
});

describe("an insert into a large directory", () => {
  async function filled() {
    const parts = await setUp();
    const { finish, needs, wait, write } = parts;
    const alter = async (parameters: Record<string, string>) => {
      const table = await needs.source.table(nameOf("big"));
      const all = new Map([...table.parameters, ...Object.entries({ ...parameters, DO_NOT_UPDATE_STATS: "true" })]);
      await needs.source.alterTable(nameOf("big"), { ...table, parameters: all });
    };
    await write(numbered(999, "a", "1"));
    await alter({ numFiles: "1000", totalSize: "1004" });
    await finish(wait());
    return { ...parts, alter };
  }

  it("lists neither side whole, for the insert or for the alters that Hive logs around it", async () => {
    const { alter, insert, pass, replicaOf, views } = await filled();
    const lists = [views.dumpWriter, views.applier].map((view) => vi.spyOn(view, "list"));
    await alter({ transient_lastDdlTime: "7" });
    await pass(100);
    await insert("big", "added");
    await alter({ numFiles: "1001", totalSize: "1009" });
    await pass(2_000);
    expect(lists.flatMap(({ mock }) => mock.calls.filter(([uri]) => uri.endsWith("/big")))).toEqual([]);
    expect(await replicaOf("big")).toEqual({ ...numbered(999, "a", "1"), first: "first", added: "added" });
  });

  it("still lists for an alter that the insert does not account for", async () => {
    const { alter, insert, pass, replicaOf, write } = await filled();
    await insert("big", "added");
    await write({ bySpark: "x" });
    await alter({ numFiles: "1002", totalSize: "1010" });
    await pass(3_000);
    expect(await replicaOf("big")).toMatchObject({ added: "added", bySpark: "x" });
  });

  it.each([
    ["other names", "b"],
    ["the same names", "a"],
  ])("does not join the files of before an overwrite with no event, which gave %s", async (_, prefix) => {
    const { alter, insert, pass, replicaOf, storage, write } = await filled();
    await storage.remove(BIG);
    await write(numbered(1_000, prefix, "2"));
    await alter({ transient_lastDdlTime: "7" });
    await pass(100);
    await insert("big", "added");
    await pass(5_000);
    expect(await replicaOf("big")).toEqual({ ...numbered(1_000, prefix, "2"), added: "added" });
  });

  it("is neither undone by a sweep that had listed the directory, nor keeps that from it", async () => {
    const { finish, insert, needs, replicaOf, storage, views, wait, write } = await filled();
    await write({ silent: "x" });
    views.dumpWriter.list = async (uri, limit) => {
      const entries = await storage.list(uri, limit);
      if (uri !== BIG) return entries;
      await insert("big", "added");
      await needs.clock.sleep(2_000);
      return entries;
    };
    await finish(wait());
    expect(await replicaOf("big")).toMatchObject({ added: "added", silent: "x" });
  });
});
