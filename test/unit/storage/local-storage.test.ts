import { execFileSync } from "node:child_process";
import * as disk from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterEach, beforeEach, describe, expect, it, vi } from "vitest";
import { openStorage } from "../../../libs/storage/open-storage.ts";
import { checkRemove } from "../../../libs/storage/requests.ts";
import { expectFault, readAll } from "../../contract/storage-contract.ts";

vi.mock("node:fs/promises", async (original) => {
  const real = await original<typeof disk>();
  return { ...real, readdir: vi.fn(real.readdir) };
});

const storage = openStorage(new Map());
let directory: string;
const at = (path: string): string => `file://${directory}/${path}`;
const put = (path: string): Promise<void> => storage.write(at(path), Buffer.from("x"));

/** Runs `change` in the next listing, after the names are read and before they are looked up. */
function duringListing(change: () => Promise<void>): void {
  vi.mocked(disk.readdir).mockImplementationOnce((async (path: string) => {
    const names = await disk.readdir(path, { encoding: "buffer" });
    await change();
    return names;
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
    await Promise.all([put("table/a"), put("table/b")]);
    duringListing(() => storage.remove(at("table/a")));
    expect(await storage.list(at("table"))).toMatchObject([{ name: "b" }]);
  });

  it("does not take a directory that is moved or replaced during a listing for an empty one", async () => {
    await put("table/a");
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

describe("openStorage", () => {
  it.each([
    ["hdfs://nn:8020/a", 'Under `storage:` in skep.yaml, add "hdfs://nn:8020"'],
    ["s3a://bucket/a", 'Under `storage:` in skep.yaml, add "s3a://bucket"'],
    ["gs://bucket/a", "only hdfs://, s3a://, s3:// and file:// are supported"],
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
