import { execFileSync } from "node:child_process";
import * as disk from "node:fs/promises";
import { tmpdir, userInfo } from "node:os";
import { join } from "node:path";
import { afterEach, beforeEach, describe, expect, it, vi } from "vitest";
import { openStorage } from "../../../libs/storage/open-storage.ts";
import { checkRemove } from "../../../libs/storage/requests.ts";
import { expectFault, readAll } from "../../contract/storage-contract.ts";

vi.mock("node:fs/promises", async (original) => {
  const real = await original<typeof disk>();
  return { ...real, opendir: vi.fn(real.opendir), open: vi.fn(real.open) };
});

const NOBODY = 65534;
const storage = openStorage(new Map());
let directory: string;
const at = (path: string): string => `file://${directory}/${path}`;
const put = (path: string): Promise<void> => storage.write(at(path), Buffer.from("x"));

/** A directory with such a name is listed in pages, as a large one is. */
const PAGED = "é";

/** Runs `change` in the next listing in pages, after the names are read and before they are looked up. */
function duringListing(change: () => Promise<void>): void {
  vi.mocked(disk.opendir).mockImplementationOnce((async (path: string) => {
    const names = await disk.readdir(path, { withFileTypes: true, encoding: "latin1" });
    await change();
    const readSync = () => names.shift() ?? null;
    return { read: async () => readSync(), readSync, close: async () => {} };
  }) as never);
}

beforeEach(async () => {
  directory = await disk.mkdtemp(join(tmpdir(), "skep-local-"));
});
afterEach(() => disk.rm(directory, { recursive: true }));

describe("the local disk", () => {
  it("keeps every millisecond of a second", async () => {
    const times = Array.from({ length: 1000 }, (_, index) => 1_798_183_987_000 + index);
    for (let start = 0; start < times.length; start += 100) {
      const some = times.slice(start, start + 100);
      await Promise.all(some.map((modifiedAt) => storage.write(at(`${modifiedAt}`), Buffer.alloc(0), { modifiedAt })));
    }
    expect((await storage.list(at(""))).map(({ modifiedAt }) => modifiedAt)).toEqual(times);
  }, 120_000);

  it("leaves out a file that vanishes during a listing", async () => {
    await Promise.all([put(`table/${PAGED}`), put("table/b")]);
    duringListing(() => storage.remove(at(`table/${PAGED}`)));
    expect(await storage.list(at("table"))).toMatchObject([{ name: "b" }]);
  });

  it("does not take a directory that is moved or replaced during a listing for an empty one", async () => {
    await put(`table/${PAGED}`);
    duringListing(() => storage.rename(at("table"), at("moved")));
    await expectFault(storage.list(at("table")), "missing");
    duringListing(() => storage.rename(at("moved"), at("table")).then(() => put("moved/b")));
    await expectFault(storage.list(at("moved")), "missing");
  });

  // Other systems refuse to make such a name.
  it.runIf(process.platform === "linux")("refuses a name that is not UTF-8", async () => {
    await disk.writeFile(Buffer.from(`${directory}/caf\u00e9`, "latin1"), "x");
    expect((await expectFault(storage.list(at("")), "invalid")).message).toContain("636166e9");
  });

  it("refuses a named pipe, and does not wait on it", async () => {
    execFileSync("mkfifo", [join(directory, "pipe")]);
    expect((await expectFault(storage.list(at("")), "invalid")).message).toContain(at("pipe"));
    await expectFault(storage.status(at("pipe")), "invalid");
    await expectFault(readAll(storage.read(at("pipe"))), "invalid");
    await expectFault(put("pipe"), "exists");
  });

  it("reports a link, and neither writes nor removes through it", async () => {
    await put("outside/file");
    await disk.symlink("outside", join(directory, "to-directory"));
    await disk.symlink("outside/file", join(directory, "to-file"));
    expect((await storage.list(at(""))).map(({ kind }) => kind)).toEqual(["directory", "link", "link"]);
    await expectFault(put("to-file"), "exists");
    await storage.remove(at("to-directory"));
    expect(await storage.list(at("outside"))).toMatchObject([{ name: "file" }]);
  });

  it("fails a read of a file that is cut short", async () => {
    await storage.write(at("file"), Buffer.alloc(3 << 20));
    const readWhileCutting = async (): Promise<void> => {
      for await (const _ of storage.read(at("file"))) await disk.truncate(join(directory, "file"), 10);
    };
    await expectFault(readWhileCutting(), "invalid");
  });
});

describe("a local disk that refuses", () => {
  it.runIf(process.platform === "linux")("reports a disk that fills during a write as full", async () => {
    // Every write to this device fails as on a full disk.
    vi.mocked(disk.open).mockImplementationOnce(() => disk.open("/dev/full", "r+"));
    const writing = storage.write(at("file"), Buffer.alloc(1 << 20));
    expect((await expectFault(writing, "full")).remedy).toContain("Free some space");
  });

  it("reports a file that it may not read, write or give away as denied", async () => {
    await put("file");
    await disk.chmod(join(directory, "file"), 0o000);
    await disk.writeFile(join(directory, "open"), "x");
    await disk.chmod(directory, 0o555);
    // Nothing is denied to root.
    const isRoot = process.geteuid?.() === 0;
    if (isRoot) process.seteuid?.(NOBODY);
    try {
      await expectFault(readAll(storage.read(at("file"))), "denied");
      for (const path of ["file", "new", "new/below"]) await expectFault(put(path), "denied");
      await expectFault(storage.rename(at("file"), at("moved")), "denied");
      await expectFault(storage.setAttributes(at("open"), { owner: "0", group: "0", mode: 0o600, acl: [] }), "denied");
    } finally {
      if (isRoot) process.seteuid?.(0);
      await disk.chmod(directory, 0o700);
    }
  });
});

describe("local attributes", () => {
  const own = { owner: userInfo().username, group: String(userInfo().gid), mode: 0o600, acl: [] };

  it("names the owner", async () => {
    await put("file");
    expect(await storage.attributes(at("file"))).toMatchObject({ owner: own.owner, acl: [] });
  });

  it.runIf(userInfo().uid === 0)("keeps an owner that has only a number", async () => {
    await put("file");
    await storage.setAttributes(at("file"), { ...own, owner: "54321", group: "54322" });
    expect(await storage.attributes(at("file"))).toEqual({ ...own, owner: "54321", group: "54322" });
  });

  it("sets, reads and removes POSIX ACLs", async () => {
    await put("directory/file");
    const acl = [
      "default:group::r-x",
      "default:mask::r-x",
      "default:other::---",
      "default:user:4242:r-x",
      "default:user::rwx",
      "group::---",
      "user:4242:r-x",
    ];
    const plain = await storage.attributes(at("directory"));
    const wanted = { ...own, ...plain, mode: 0o750, acl };
    await storage.setAttributes(at("directory"), wanted);
    expect(await storage.attributes(at("directory"))).toEqual(wanted);
    // The kernel's own proof that it took them.
    await put("directory/new");
    expect((await storage.attributes(at("directory/new")))?.acl).toEqual(["group::r-x", "user:4242:r-x"]);

    await storage.setAttributes(at("directory"), { ...wanted, acl: [] });
    expect(await storage.attributes(at("directory"))).toEqual({ ...wanted, acl: [] });
  });

  it("refuses an unknown name and a link, and changes nothing", async () => {
    await put("file");
    await disk.symlink("file", join(directory, "link"));
    const before = await storage.attributes(at("file"));
    for (const [path, change, words] of [
      ["file", { acl: ["group::r--", "user:no-such-user:r--"] as string[] }, 'no user "no-such-user"'],
      ["file", { owner: "no-such-user" }, 'no user "no-such-user"'],
      ["file", { group: "--help" }, 'no group "--help"'],
      ["link", {}, "symbolic link"],
    ] as const) {
      const { problem } = await expectFault(storage.setAttributes(at(path), { ...own, ...change }), "invalid");
      expect(problem).toContain(words);
    }
    expect(await storage.attributes(at("file"))).toEqual(before);
  });
});

describe("openStorage", () => {
  it("copies nothing within from one storage to another", async () => {
    await put("file");
    const both = openStorage(new Map([["hdfs://nn", { webhdfs: ["http://127.0.0.1:1"] }]]));
    expect(await both.copyWithin("hdfs://nn/file", at("copy"))).toBe(false);
    expect(await both.list(at(""))).toMatchObject([{ name: "file" }]);
    await both.close();
  });

  it.each([
    ["hdfs://nn:8020/a", 'Under `storage:` in skep.yaml, add "hdfs://nn:8020"'],
    ["s3a://bucket/a", 'Under `storage:` in skep.yaml, add "s3a://bucket"'],
    ["gs://bucket/a", 'add "gs://bucket": {} for Google'],
    ["abfs://lake@account.dfs.core.windows.net/a", 'add "abfs://lake@account.dfs.core.windows.net": {} for Azure'],
    ["abfs://lake@account/a", "Write the location as abfss://container@account.dfs.core.windows.net/path"],
    [
      "oss://bucket/a",
      "only viewfs://, hdfs://, s3a://, s3://, s3n://, abfss://, abfs://, wasbs://, wasb://, gs:// and file:// are",
    ],
    ["file://data/a", "three slashes"],
  ])("says what %s needs", async (uri, remedy) => {
    expect((await expectFault(storage.status(uri), "invalid")).remedy).toContain(remedy);
    await expectFault(readAll(storage.read(uri)), "invalid");
  });
});

describe("checkRemove", () => {
  it("refuses the root of a file system", () => {
    expect(() => checkRemove("any://name/./")).toThrow(/root/);
  });
});
