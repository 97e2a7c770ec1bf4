import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { freePort, isListening } from "../ports.ts";
import type { JavaRuntime } from "../tools/jars.ts";
import type { Context } from "./context.ts";
import { hiveSettings, type Warehouse } from "./hive-settings.ts";
import { asHadoopXml, compileJava, javaCommand } from "./jvm.ts";

// Hive copies and serializes all its settings dozens of times in a query. These files hold over a thousand, nearly
// all for servers, and the clients have the same defaults in their code.
const UNNEEDED_DEFAULTS = ["hdfs-default.xml", "yarn-default.xml"];

/** Hive's runtime, with the SQL server's classes ahead of its own. */
export function compileSqlServer(hive: JavaRuntime): Promise<JavaRuntime> {
  return compileJava("sql-server", hive, ["SqlServer", "SqlConnection", "OneJobAtATime", "TezLocalCacheManager"]);
}

/** Returns the port. The warehouse's metastore must be running. */
export async function startSqlServer(
  { directory, supervisor }: Context,
  runtime: JavaRuntime,
  warehouse: Warehouse,
): Promise<number> {
  const name = `${warehouse.name}-sql`;
  const home = directory.homeOf(name);
  const settings = { ...hiveSettings(warehouse, home), "hive.query.lifetime.hooks": "OneJobAtATime" };
  await writeFile(join(home, "hive-site.xml"), asHadoopXml(settings));
  for (const file of UNNEEDED_DEFAULTS) await writeFile(join(home, file), asHadoopXml({}));
  const port = await freePort();
  const command = javaCommand({
    name,
    runtime,
    home,
    heapMegabytes: 2048,
    main: ["SqlServer", String(port)],
  });
  await supervisor.serve(command, () => isListening(port));
  return port;
}
