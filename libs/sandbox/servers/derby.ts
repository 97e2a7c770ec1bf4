import { cp, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { cached, fingerprint, type Progress } from "../tools/cache.ts";
import type { HiveRuntime, JavaRuntime } from "../tools/jars.ts";
import type { Context, Database } from "./context.ts";
import { javaCommand } from "./jvm.ts";
import { schemaScript } from "./schema.ts";

/** The path of an empty metastore database to copy, which is much quicker than running the schema script. */
export async function derbyTemplate(hive: HiveRuntime, onProgress: Progress): Promise<string> {
  return derbyTemplateFrom(hive, await schemaScript(hive, "derby"), onProgress);
}

export async function derbyTemplateFrom(hive: JavaRuntime, schema: string, onProgress: Progress): Promise<string> {
  const script = `CONNECT 'jdbc:derby:database;create=true';\n${schema}`;
  const entry = await cached(`derby-${fingerprint(script, ...hive.classPath)}`, async (home, supervisor) => {
    onProgress("Creating the metastore's schema");
    await writeFile(join(home, "schema.sql"), script);
    const main = ["org.apache.derby.tools.ij", "schema.sql"];
    await supervisor.run(javaCommand({ name: "derby-schema", runtime: hive, home, heapMegabytes: 512, main }));
  });
  return join(entry, "database");
}

/** Derby runs inside the metastore of the named warehouse, and no other process can open it. */
export async function createDerbyDatabase({ directory }: Context, template: string, name: string): Promise<Database> {
  const home = directory.homeOf(`${name}-metastore`);
  await cp(template, join(home, "database"), { recursive: true });
  // Skips fsync. A sandbox never restarts on its old data.
  await writeFile(join(home, "derby.properties"), "derby.system.durability=test\n");
  return { url: `jdbc:derby:${home}/database`, driver: "org.apache.derby.iapi.jdbc.AutoloadedDriver", user: "APP" };
}
