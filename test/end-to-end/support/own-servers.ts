import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { launch } from "../../../libs/sandbox/launch.ts";
import { freePort, isListening, LOOPBACK } from "../../../libs/sandbox/ports.ts";
import { createDerbyDatabase, derbyTemplate } from "../../../libs/sandbox/servers/derby.ts";
import { hiveSettings, metastoreUri } from "../../../libs/sandbox/servers/hive-settings.ts";
import { asHadoopXml, javaCommand, type Settings } from "../../../libs/sandbox/servers/jvm.ts";
import { fetchHive } from "../../../libs/sandbox/tools/jars.ts";
import { findJava, findRedis } from "../../../libs/sandbox/tools/programs.ts";

const quiet = () => {};

/** A metastore as Hive ships it, but for these settings. Its result is its address. */
export async function startOwnMetastore(settings: Settings) {
  const runtime = await fetchHive(await findJava(quiet), quiet);
  const template = await derbyTemplate(runtime, quiet);
  return launch({}, async (context) => {
    const [name, port, root] = ["own-metastore", await freePort(), `file://${context.directory.path}/own`];
    const database = await createDerbyDatabase(context, template, "own");
    const warehouse = { name: "own", root, port, database, notifications: false };
    const home = context.directory.homeOf(name);
    await writeFile(join(home, "hive-site.xml"), asHadoopXml({ ...hiveSettings(warehouse, home), ...settings }));
    const main = ["org.apache.hadoop.hive.metastore.HiveMetaStore", "-p", String(port)];
    const command = javaCommand({ name, runtime, home, heapMegabytes: 512, main });
    await context.supervisor.serve(command, () => isListening(port));
    return metastoreUri(warehouse);
  });
}

/** Its result is its URL. */
export async function startRedisWithPassword(password: string, ...options: string[]) {
  const program = await findRedis(quiet);
  return launch({}, async ({ directory, supervisor }) => {
    const port = await freePort();
    const argv = [program, "--bind", LOOPBACK, "--port", String(port), "--requirepass", password, ...options];
    await supervisor.serve({ name: "redis", argv, cwd: directory.homeOf("redis") }, () => isListening(port));
    return `redis://:${password}@${LOOPBACK}:${port}`;
  });
}
