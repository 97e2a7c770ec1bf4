import { gzipSync } from "node:zlib";
import { beforeAll, expect, test } from "vitest";
import { partition } from "../support/catalog.ts";
import { hive } from "../support/end-to-end.ts";
import { askHdfs } from "./support/hdfs.ts";
import { shareDeployment } from "./support/shared-deployment.ts";

const MEBIBYTE = 1024 * 1024;
const ZIPPED = gzipSync("1,one\n");

const { skep, database, name, elsewhere, onTarget, createExternal } = shareDeployment();
const table = `${database}.days`;
const large = `${elsewhere}/day=mon/large`;

async function timeOf(uri: string): Promise<string> {
  return new Date((await askHdfs("GET", uri, { op: "GETFILESTATUS" })).FileStatus.modificationTime).toISOString();
}

beforeAll(async () => {
  const created = await createExternal("days", { partitionedBy: ["day"], location: elsewhere });
  await hive.storage.write(large, Buffer.alloc(MEBIBYTE + 10), { blockSize: MEBIBYTE });
  await hive.storage.write(`${elsewhere}/day=tue/rows.gz`, ZIPPED);
  await hive.metastores.source.addPartitions(
    name("days"),
    ["mon", "tue", "wed"].map((day) => partition(created, [day])),
  );
  await skep.sync();
});

test("the text gives each partition's files with their length, time and compression", async () => {
  const { code, stdout } = await skep.run("files", table);
  expect(code).toBe(0);
  expect(stdout.split("\n").map((line) => line.trim().split(/ +/))).toEqual([
    ["day=mon", `${elsewhere}/day=mon`],
    [String(MEBIBYTE + 10), await timeOf(large), "-", "large"],
    ["day=tue", `${elsewhere}/day=tue`],
    [String(ZIPPED.length), await timeOf(`${elsewhere}/day=tue/rows.gz`), "gzip", "rows.gz"],
    ["day=wed", `${elsewhere}/day=wed`],
    ["2", "files,", expect.any(String), expect.stringMatching(/^Mi?B$/)],
    [""],
  ]);
});

test.for(["source", "target"])("the JSON gives the blocks and checksums that HDFS has on the %s", async (side) => {
  const options = ["--partition", "day=mon", "--blocks", "--checksums", ...(side === "target" ? ["--target"] : [])];
  const { FileChecksum } = await askHdfs("GET", large, { op: "GETFILECHECKSUM" });
  const disks = [expect.any(String)];
  expect(await skep.report("files", table, ...options)).toEqual({
    table,
    side,
    files: 1,
    bytes: MEBIBYTE + 10,
    directories: [
      {
        partition: "day=mon",
        location: side === "target" ? onTarget(`${elsewhere}/day=mon`) : `${elsewhere}/day=mon`,
        problem: null,
        files: [
          {
            path: "large",
            length: MEBIBYTE + 10,
            modifiedAt: await timeOf(large),
            compression: null,
            checksum: { algorithm: FileChecksum.algorithm, value: FileChecksum.bytes },
            blocks: [
              { offset: 0, length: MEBIBYTE, disks },
              { offset: MEBIBYTE, length: 10, disks },
            ],
          },
        ],
      },
    ],
  });
});

test("a partition without files is on the target too", async () => {
  expect(await hive.sql("target", `show partitions ${table}`)).toEqual(["day=mon", "day=tue", "day=wed"]);
  const { directories } = await skep.report("files", table, "--target", "--partition", "day=wed");
  expect(directories).toMatchObject([{ files: [], problem: null }]);
});

test("a table or partition that is not there is named", async () => {
  const failure = (text: string) => ({ code: 1, stderr: expect.stringContaining(text) });
  expect(await skep.run("files", `${database}.absent`)).toMatchObject(failure(`no table ${database}.absent`));
  expect(await skep.run("files", table, "--partition", "day=sun")).toMatchObject(failure("no partition day=sun"));
});
