import { expect, test } from "vitest";
import { dirtied } from "../support/deployment.ts";
import { hive } from "../support/end-to-end.ts";
import {
  createTable,
  deployForIceberg,
  insertFrom,
  ON_READ,
  rowsOf,
  versionsOf,
  wrongLengthsIn,
} from "./support/iceberg.ts";
import { streamed } from "./support/stages.ts";

const WIDE = "'write.delete.granularity' = 'partition'";

function propertiesByTable(home: string): Record<string, string> {
  return {
    first:
      "'format-version' = '1', 'write.metadata.compression-codec' = 'gzip', 'write.avro.compression-codec' = 'snappy'",
    parquet: ON_READ,
    orc: `${ON_READ}, ${WIDE}, 'write.format.default' = 'orc'`,
    avro: `${ON_READ}, 'write.format.default' = 'avro', 'write.avro.compression-codec' = 'zstd'`,
    elsewhere: `${ON_READ}, ${WIDE}, 'write.object-storage.enabled' = 'true', 'write.data.path' = '${home}/data', 'write.metadata.path' = '${home}/metadata'`,
    vectors: `${ON_READ}, 'format-version' = '3'`,
  };
}

test.for([
  { route: "HDFS to HDFS", roots: {}, tables: ["first", "parquet", "orc", "avro", "elsewhere", "vectors"] },
  {
    route: "the local disk to S3",
    roots: { source: (directory: string) => `file:${directory}`, target: () => `${hive.info.s3?.roots.target}` },
    tables: ["parquet", "vectors"],
  },
])(
  "from $route, Spark reads the same at every snapshot, branch and tag",
  { timeout: 600_000 },
  async ({ roots, tables }) => {
    const { skep, database, home, spark, hideSource } = await deployForIceberg(roots);
    const forEach = (...statements: ((table: string) => string)[]) =>
      Promise.all(tables.map((table) => spark(...statements.map((statement) => statement(table)))));
    await forEach(
      (table) => createTable(table, propertiesByTable(home)[table]),
      (table) => insertFrom(table, 0),
      (table) => `delete from ${table} where id in (1, 2)`,
    );
    const running = skep.start("run");
    await skep.wait();

    await forEach(
      (table) => insertFrom(table, 10),
      (table) => `update ${table} set name = 'changed' where id in (4, 15)`,
    );
    await spark(
      "alter table parquet create tag early",
      "alter table parquet rename column name to label",
      "alter table parquet create branch side",
      `delete from ${database}.parquet.branch_side where id = 6`,
      `call system.compute_partition_stats('${database}.parquet')`,
      "create table empty (id bigint) using iceberg",
      `create table types using iceberg partitioned by (big, ts, f) as select 9223372036854775807 as big, timestamp '9999-12-31 23:59:59.999999' as ts, double('NaN') as f`,
      "create view few as select id from vectors where id < 5",
    );
    await streamed(database);
    await skep.wait();
    expect(await skep.report("verify", "--checksums")).toMatchObject({ outcome: "equal", skipped: { items: [] } });
    expect(dirtied(running.output.stderr)).toEqual([]);
    await running.stop();

    const names = [...tables, "empty", "types"].map((table) => `${database}.${table}`);
    const expected = await Promise.all(names.map((name) => versionsOf("source", name)));
    expect(expected[0]?.filter((row) => row.startsWith("now"))).toHaveLength(18);
    await hideSource();
    expect(await Promise.all(names.map((name) => versionsOf("target", name)))).toEqual(expected);
    expect(await rowsOf("target", `${database}.few`)).toEqual(['{"id":0}', '{"id":3}', '{"id":4}']);
    expect((await Promise.all(names.map(wrongLengthsIn))).flat()).toEqual([]);
  },
);
