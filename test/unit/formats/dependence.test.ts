import { expect, it } from "vitest";
import { readStatus } from "../../../libs/control/status.ts";
import { verifyPolicy } from "../../../libs/verify/verify.ts";
import { externalTable } from "../../support/catalog.ts";
import { deploy, nameOf } from "../services/deployment.ts";

const LOCATION = "hdfs://source/orders";
const COMMIT = "_delta_log/00000000000000000000.json";
const signal = new AbortController().signal;
const spark = (provider: string) => ({ parameters: { "spark.sql.sources.provider": provider } });

async function replicate(options: object, files: Record<string, string>, inputFormat?: string) {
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
  [".hoodie", { ...spark("hudi"), partitionedBy: ["day"] }, { ".hoodie/hoodie.properties": "" }],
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

it("a table of symlink files is skipped, since its replica would read the source", async () => {
  const { skipped } = await replicate({}, {}, "org.apache.hadoop.hive.ql.io.SymlinkTextInputFormat");
  expect(skipped).toMatchObject([{ name: "shop.orders", reason: expect.stringContaining("lists of paths") }]);
});
