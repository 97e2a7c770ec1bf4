import type { SandboxInfo } from "../../libs/sandbox/info.ts";
import { launch } from "../../libs/sandbox/launch.ts";
import { startSparkWithHudi } from "../../libs/sandbox/servers/spark.ts";
import { runSql } from "../../libs/sandbox/sql.ts";
import { findJava } from "../../libs/sandbox/tools/programs.ts";

/** So that a few commits bring a compaction, a clean and an archiving. */
const PROPERTIES = {
  type: "mor",
  primaryKey: "id",
  preCombineField: "amount",
  "hoodie.datasource.write.hive_style_partitioning": false,
  "hoodie.metadata.index.column.stats.enable": false,
  "hoodie.compact.inline": true,
  "hoodie.compact.inline.max.delta.commits": 2,
  "hoodie.clean.commits.retained": 2,
  "hoodie.keep.min.commits": 3,
  "hoodie.keep.max.commits": 4,
  "hoodie.metadata.compact.max.delta.commits": 3,
};

export function createHudiTable(table: string, location: string): string {
  const properties = Object.entries(PROPERTIES).map(([key, value]) => `'${key}' = '${value}'`);
  return `create table ${table} (id int, amount int, day string) using hudi partitioned by (day) location '${location}' tblproperties (${properties})`;
}

/** A Spark of its own, since Hudi has no build for the sandbox's. */
export async function startHudi(info: SandboxInfo) {
  const quiet = () => {};
  const { result, stop } = await launch({}, async (context) => ({
    directory: context.directory.path,
    port: await startSparkWithHudi(context, await findJava(quiet), quiet),
  }));
  const sparkPorts = { source: result.port, target: result.port };
  const spark = (...sql: string[]) => runSql({ ...info, ...result, sparkPorts }, "source", sql, { spark: true });
  async function read(location: string): Promise<string> {
    const view = `create temporary view seen using hudi options (path '${location}')`;
    return (await spark(view, "select concat(id, day, amount) from seen")).sort().join();
  }
  return { spark, read, stop };
}
