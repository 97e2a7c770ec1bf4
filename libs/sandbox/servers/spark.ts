import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { type SandboxInfo, SIDES, type Side } from "../info.ts";
import { freePort, isListening, LOOPBACK } from "../ports.ts";
import type { Progress } from "../tools/cache.ts";
import { fetchSpark, type JavaRuntime } from "../tools/jars.ts";
import type { Context } from "./context.ts";
import { HDFS_CLIENT_SETTINGS } from "./hdfs.ts";
import { asHadoopXml, compileJava, javaCommand, type Settings } from "./jvm.ts";
import { s3ClientSettings } from "./minio.ts";

const OPENED_PACKAGES = ["java.lang.invoke", "sun.nio.ch", "sun.util.calendar"];

const SETTINGS: Settings = {
  master: "local[2]",
  "app.name": "sandbox",
  "ui.enabled": false,
  "driver.host": LOOPBACK,
  "driver.bindAddress": LOOPBACK,
  "sql.shuffle.partitions": 1,
  "sql.session.timeZone": "UTC",
  "sql.extensions":
    "org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions,io.delta.sql.DeltaSparkSessionExtension",
  // Delta tables are named by their paths: this catalog cannot reach a metastore of Hive 4.2.
  "sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
  "databricks.delta.snapshotPartitions": 1,
  // Compiling a query takes longer than running it on a few rows.
  "sql.codegen.wholeStage": false,
};

export async function installSpark(java: string, onProgress: Progress): Promise<JavaRuntime> {
  return compileJava("spark-server", await fetchSpark(java, onProgress), ["SparkServer", "SqlConnection"]);
}

/** Returns each side's port. */
export async function startSpark(
  { directory, supervisor }: Context,
  runtime: JavaRuntime,
  { metastores, roots, s3 }: Pick<SandboxInfo, "metastores" | "roots" | "s3">,
): Promise<Record<Side, number>> {
  const home = directory.homeOf("spark");
  const hadoop = { ...HDFS_CLIENT_SETTINGS, ...(s3 && s3ClientSettings(s3, home)) };
  await writeFile(join(home, "core-site.xml"), asHadoopXml(hadoop));
  const catalogs = SIDES.flatMap((side) => [
    `sql.catalog.${side}=org.apache.iceberg.spark.SparkCatalog`,
    // Skep changes tables without its knowledge, so it may remember none.
    ...["type=hive", `uri=${metastores[side]}`, `warehouse=${roots[side]}/external`, "cache-enabled=false"].map(
      (one) => `sql.catalog.${side}.${one}`,
    ),
  ]);
  const settings = [...Object.entries(SETTINGS).map((pair) => pair.join("=")), ...catalogs];
  const ports = { source: await freePort(), target: await freePort() };
  const command = javaCommand({
    name: "spark",
    runtime: { ...runtime, env: { SPARK_LOCAL_IP: LOOPBACK, LC_ALL: "C.UTF-8" } },
    home,
    heapMegabytes: 2048,
    main: [
      ...OPENED_PACKAGES.map((name) => `--add-opens=java.base/${name}=ALL-UNNAMED`),
      // From Java 25 on that is off unless it is asked for, and Iceberg's Parquet reader needs it.
      "-Dorg.apache.iceberg.shaded.io.netty.noUnsafe=false",
      ...settings.map((one) => `-Dspark.${one}`),
      ...["SparkServer", String(ports.source), String(ports.target)],
    ],
  });
  await supervisor.serve(command, async () => (await isListening(ports.source)) && isListening(ports.target));
  return ports;
}
