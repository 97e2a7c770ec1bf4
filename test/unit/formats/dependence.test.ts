import { parquetWriteBuffer } from "hyparquet-writer";
import { expect, it } from "vitest";
import { readStatus } from "../../../libs/control/status.ts";
import { copiesKeepTimes } from "../../../libs/formats/delta/times.ts";
import { StorageError } from "../../../libs/support/errors/storage-error.ts";
import { verifyPolicy } from "../../../libs/verify/verify.ts";
import { externalTable } from "../../support/catalog.ts";
import { deploy, nameOf } from "../services/deployment.ts";

const LOCATION = "hdfs://source/orders";
const COMMIT = "_delta_log/00000000000000000000.json";
const signal = new AbortController().signal;
const spark = (provider: string) => ({ parameters: { "spark.sql.sources.provider": provider } });

async function replicate(options: object, files: Record<string, string | Buffer>, inputFormat?: string) {
  const { needs, policy, storage, finish, wait } = await deploy({});
  for (const [path, content] of Object.entries({ rows: "1", ...files }))
    await storage.write(`${LOCATION}/${path}`, Buffer.from(content));
  const table = externalTable(nameOf("orders"), { location: LOCATION, ...options });
  await needs.source.createTable({ ...table, sd: { ...table.sd, ...(inputFormat && { inputFormat }) } });
  await finish(wait().catch(() => undefined));
  const { incomplete, skipped } = await finish(readStatus(needs, policy));
  return { incomplete, skipped, outcome: (await finish(verifyPolicy(needs, policy, { signal }))).outcome };
}

it.each([
  ["_spark_metadata", spark("parquet"), { "_spark_metadata/0": "v1" }],
  ["shallow clone", spark("delta"), { [COMMIT]: '{"metaData":{}}\n{"add":{"path":"hdfs://source/other/rows"}}' }],
  ["bootstrapped", spark("hudi"), { ".hoodie/hoodie.properties": "hoodie.bootstrap.base.path=hdfs\\://source/old\n" }],
  ["hoodie.timeline.path", spark("hudi"), { ".hoodie/hoodie.properties": "hoodie.timeline.path=log\n" }],
])("a table that is read through %s is incomplete, and does not verify", async (cause, options, files) => {
  expect(await replicate(options, files)).toMatchObject({
    incomplete: [{ reason: expect.stringContaining(cause) }],
    outcome: "differs",
  });
});

it("a Delta table with relative paths is whole", async () => {
  const commit = '{"commitInfo":{"path":"hdfs://source/orders"}}\n{"add":{"path":"day=12%3A00/rows"}}';
  expect(await replicate(spark("delta"), { [COMMIT]: commit })).toEqual({
    incomplete: [],
    skipped: [],
    outcome: "equal",
  });
});

const TIMED = '{"commitInfo":{"inCommitTimestamp":1}}';
it.each([
  { commits: ["{}"], policy: {}, isWhole: false },
  { commits: [TIMED, '{"commitInfo":{"timestamp":2}}'], policy: {}, isWhole: false },
  { commits: ["{}", TIMED], policy: {}, isWhole: false },
  { commits: [TIMED, "{}", TIMED], policy: {}, isWhole: false },
  { commits: [TIMED, TIMED], policy: {}, isWhole: true },
  { commits: ["{}"], policy: { allowCopyTimes: true }, isWhole: true },
])("on an object store, a Delta table is whole only if time travel is right there: %j", async (given) => {
  const policy = { externalBaseDir: "hdfs://target/replica", ...given.policy };
  const deployed = await deploy({}, policy, {}, ["hdfs://target"]);
  const { needs, storage, finish, wait } = deployed;
  for (const [version, commit] of given.commits.entries())
    await storage.write(`${LOCATION}/${logFile(version, "json")}`, Buffer.from(commit));
  await needs.source.createTable(externalTable(nameOf("orders"), { location: LOCATION, ...spark("delta") }));
  await finish(wait().catch(() => undefined));
  const { incomplete } = await finish(readStatus(needs, deployed.policy));
  expect(incomplete).toMatchObject(given.isWhole ? [] : [{ reason: expect.stringContaining("TIMESTAMP AS OF") }]);
  const { outcome } = await finish(verifyPolicy(needs, deployed.policy, { signal }));
  expect(outcome).toBe(given.isWhole ? "equal" : "differs");
  expect(Object.keys(await deployed.replicaOf("orders"))).toHaveLength(given.commits.length);
});

it("such a table is whole once the commits without times have expired, and until another is made", async () => {
  const deployed = await deploy({}, { externalBaseDir: "hdfs://target/replica" }, {}, ["hdfs://target"]);
  const { needs, storage, finish, wait } = deployed;
  const commitOf = (version: number) => `${LOCATION}/${logFile(version, "json")}`;
  const countIncomplete = async () => {
    await finish(wait().catch(() => undefined));
    return (await finish(readStatus(needs, deployed.policy))).incomplete.length;
  };
  for (const [version, commit] of ["{}", TIMED].entries()) await storage.write(commitOf(version), Buffer.from(commit));
  await needs.source.createTable(externalTable(nameOf("orders"), { location: LOCATION, ...spark("delta") }));
  expect(await countIncomplete()).toBe(1);
  await storage.remove(commitOf(0));
  expect(await countIncomplete()).toBe(0);
  await storage.write(commitOf(2), Buffer.from("{}"));
  expect(await countIncomplete()).toBe(1);
});

it.each([
  { fileSystems: ["file://"], reversal: undefined, tableType: "MANAGED_TABLE", keeps: true },
  { fileSystems: ["file://", "s3a://lake"], reversal: undefined, tableType: "EXTERNAL_TABLE", keeps: true },
  { fileSystems: ["file://", "s3a://lake"], reversal: undefined, tableType: "MANAGED_TABLE", keeps: false },
  { fileSystems: ["file://", "s3a://lake"], reversal: {}, tableType: "EXTERNAL_TABLE", keeps: false },
])("where only the target knows a table's place, any object store counts: %j", (given) => {
  const parts = {
    config: { storage: new Map(given.fileSystems.map((fileSystem) => [fileSystem, {}])) },
    policy: { externalBaseDir: "file:///replica", paths: [], reversal: given.reversal },
    storage: { traitsOf: (uri: string) => ({ keepsTimes: !uri.startsWith("s3a:") }) },
  };
  const external = externalTable(nameOf("orders"), { location: LOCATION });
  const table =
    given.tableType === "MANAGED_TABLE" ? { ...external, tableType: given.tableType, parameters: new Map() } : external;
  expect(copiesKeepTimes(parts as never, LOCATION, table)).toBe(given.keeps);
});

it("the same holds for a Delta table that `paths` sends to an object store", async () => {
  const policy = { externalBaseDir: "file:///replica", paths: { [LOCATION]: "hdfs://target/hot" } };
  const { needs, storage, finish, wait, ...deployed } = await deploy({}, policy, {}, ["hdfs://target"]);
  await storage.write(`${LOCATION}/${COMMIT}`, Buffer.from("{}"));
  await needs.source.createTable(externalTable(nameOf("orders"), { location: LOCATION, ...spark("delta") }));
  await finish(wait().catch(() => undefined));
  const { incomplete } = await finish(readStatus(needs, deployed.policy));
  expect(incomplete).toMatchObject([{ reason: expect.stringContaining("TIMESTAMP AS OF") }]);
});

const logFile = (version: number, ending: string) => `_delta_log/${String(version).padStart(20, "0")}.${ending}`;
const absolute = { path: "s3a://other/rows" };
const line = (action: object) => JSON.stringify(action);

function checkpoint(...adds: object[]) {
  const group = (name: string, num_children: number) => ({ name, num_children, repetition_type: "OPTIONAL" });
  const text = (name: string) => ({ name, type: "BYTE_ARRAY", converted_type: "UTF8", repetition_type: "OPTIONAL" });
  const add = [group("add", 3), text("path"), text("stats"), group("deletionVector", 1), text("storageType")];
  const schema = [{ name: "root", num_children: 1 }, ...add];
  const data = [null, { path: "rows", stats: "/" }, ...adds];
  return Buffer.from(parquetWriteBuffer({ schema, rowGroupSize: 2, columnData: [{ name: "add", data }] } as never));
}

it.each([
  ["a later commit", { [COMMIT]: "{}", [logFile(1, "json")]: line({ add: absolute }) }],
  ["a checkpoint", { [logFile(9, "checkpoint.parquet")]: checkpoint(absolute), [logFile(10, "json")]: "{}" }],
  [
    "one part of a checkpoint",
    {
      [logFile(9, "checkpoint.0000000001.0000000002.parquet")]: checkpoint(absolute),
      [logFile(9, "checkpoint.0000000002.0000000002.parquet")]: checkpoint(),
    },
  ],
  [
    "a deletion vector",
    { [logFile(9, "checkpoint.parquet")]: checkpoint({ path: "rows", deletionVector: { storageType: "p" } }) },
  ],
  [
    "a sidecar",
    {
      [logFile(9, "checkpoint.80a083e8-7026-4e79-81be-64bd76c43a11.json")]: line({ sidecar: { path: "one.parquet" } }),
      "_delta_log/_sidecars/one.parquet": checkpoint(absolute),
    },
  ],
])("an absolute path in %s of a Delta log is noticed", async (_, files) => {
  const { incomplete } = await replicate(spark("delta"), files);
  expect(incomplete).toMatchObject([{ reason: expect.stringContaining("names files on the source") }]);
});

it("a clone whose files were all rewritten before its last checkpoint is whole", async () => {
  const files = { [COMMIT]: line({ add: absolute }), [logFile(1, "checkpoint.parquet")]: checkpoint() };
  expect(await replicate(spark("delta"), files)).toMatchObject({ incomplete: [], outcome: "equal" });
});

it.each([COMMIT, logFile(1, "checkpoint.parquet")])("a damaged %s makes its table incomplete", async (path) => {
  const { incomplete } = await replicate(spark("delta"), { [path]: "neither JSON nor Parquet" });
  expect(incomplete).toMatchObject([{ reason: expect.stringContaining("cannot be decoded") }]);
});

it("a table of symlink files is skipped, since its replica would read the source", async () => {
  const { skipped } = await replicate({}, {}, "org.apache.hadoop.hive.ql.io.SymlinkTextInputFormat");
  expect(skipped).toMatchObject([{ name: "shop.orders", reason: expect.stringContaining("lists of paths") }]);
});

it("a Delta log that can be listed and not read is not taken to stand alone", async () => {
  const { needs, policy, storage, views, finish, wait } = await deploy({});
  views.dumpWriter.read = () => {
    throw new StorageError("denied", "Access is denied.", "");
  };
  await storage.write(`${LOCATION}/${COMMIT}`, Buffer.from(JSON.stringify({ add: absolute })));
  await needs.source.createTable(externalTable(nameOf("orders"), { location: LOCATION, ...spark("delta") }));
  await finish(wait().catch(() => undefined));
  expect((await finish(readStatus(needs, policy))).incomplete).toMatchObject([
    { reason: expect.stringContaining("could not check") },
  ]);
});
