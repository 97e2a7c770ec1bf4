import { SkepError } from "../errors/errors.ts";
import { SandboxDirectory } from "./directory.ts";
import {
  forBothSides,
  NEWEST_VERSION,
  type SandboxInfo,
  type SandboxOptions,
  type Side,
  type WarehouseInfo,
} from "./info.ts";
import { install, type Parts } from "./install.ts";
import { launch } from "./launch.ts";
import { freePort } from "./ports.ts";
import { isRunning, stopProcesses } from "./processes.ts";
import type { Context } from "./servers/context.ts";
import { createDerbyDatabase, derbyTemplate } from "./servers/derby.ts";
import { startHdfs } from "./servers/hdfs.ts";
import { metastoreUri, type Warehouse } from "./servers/hive-settings.ts";
import { startMetastore } from "./servers/metastore.ts";
import { startSqlServer } from "./servers/sql-server.ts";
import type { Progress } from "./tools/cache.ts";
import { fetchHive } from "./tools/jars.ts";
import { findJava } from "./tools/programs.ts";

export type { SandboxInfo, SandboxOptions, Side } from "./info.ts";

export interface Sandbox {
  info: SandboxInfo;
  /** Ends the servers and deletes their data. */
  stop(): Promise<void>;
}

/** Starts two empty warehouses, Kafka and Redis, and returns once all of them answer. */
export async function startSandbox(options: SandboxOptions = {}): Promise<Sandbox> {
  const onProgress = options.onProgress ?? (() => {});
  if (options.directory !== undefined) new SandboxDirectory(options.directory).checkAvailable();
  const parts = await install(options, onProgress);
  const { result: info, stop } = await launch(options, async (context) => {
    const info = await startServers(context, parts, options.hdfs ?? false, onProgress);
    context.directory.update((state) => {
      state.info = info;
      state.processes = state.processes.filter(isRunning);
    });
    return info;
  });
  return { info, stop };
}

/** The sandbox that runs in a directory. Throws if there is none, or one of its servers has ended. */
export async function readSandbox(directory: string): Promise<SandboxInfo> {
  const files = new SandboxDirectory(directory);
  const state = files.read();
  const start = `"skep sandbox up --dir ${files.path}"`;
  if (!state?.processes.some(isRunning)) {
    throw new SkepError(`No sandbox is running in ${files.path}.`, `Start one with ${start}.`);
  }
  if (!state.info) throw new SkepError(`The sandbox in ${files.path} is still starting.`, "Wait for it to be ready.");
  const ended = state.processes.filter((record) => !isRunning(record)).map((record) => record.name);
  if (ended.length > 0) {
    throw new SkepError(
      `The sandbox in ${files.path} has lost ${ended.join(", ")}.`,
      `See ${files.logs}, then run "skep sandbox down --dir ${files.path}" and ${start}.`,
    );
  }
  return state.info;
}

/** Ends the sandbox in a directory and deletes its data. Returns whether anything was running. */
export async function stopSandbox(directory: string): Promise<boolean> {
  const files = new SandboxDirectory(directory);
  const running = files.read()?.processes.filter(isRunning) ?? [];
  await stopProcesses(running);
  files.removeAll();
  return running.length > 0;
}

/** Starts a lone metastore as Hive ships it: no notification listener, DML events or change management. */
export async function startBareMetastore(directory: string): Promise<{ uri: string; stop(): Promise<void> }> {
  const quiet: Progress = () => {};
  const hive = await fetchHive(await findJava(quiet), quiet);
  const template = await derbyTemplate(hive, quiet);
  const { result: uri, stop } = await launch({ directory }, async (context) => {
    const warehouse: Warehouse = {
      name: "source",
      root: `file://${context.directory.path}/source`,
      port: await freePort(),
      database: await createDerbyDatabase(context, template, "source"),
      notifications: false,
    };
    await startMetastore(context, hive, warehouse);
    return metastoreUri(warehouse);
  });
  return { uri, stop };
}

async function startServers(
  context: Context,
  parts: Parts,
  onHdfs: boolean,
  onProgress: Progress,
): Promise<SandboxInfo> {
  const { path } = context.directory;
  onProgress(`Starting the servers in ${path}`);
  const hdfs = onHdfs ? startHdfs(context, parts.hive) : undefined;
  const databases = parts.databases(context);
  const minio = parts.s3(context);

  const startSide = async (side: Side): Promise<WarehouseInfo & { postgres?: string }> => {
    const [storage, databaseOf, s3, port] = await Promise.all([hdfs, databases, minio, freePort()]);
    const older = await parts.older[side]?.(context, side);
    if (older) {
      onProgress(`The ${side} is up, on Hive ${older.version}`);
      return older;
    }
    const database = await databaseOf(side);
    const root = `${storage?.uri ?? `file://${path}`}/${side}`;
    const warehouse: Warehouse = { name: side, root, port, database, s3, notifications: true };
    await startMetastore(context, parts.hive, warehouse);
    onProgress(`The ${side} metastore is up`);
    return {
      version: NEWEST_VERSION,
      metastore: metastoreUri(warehouse),
      sqlPort: await startSqlServer(context, parts.sqlServer, warehouse),
      sqlLog: `${context.directory.logs}/${side}-sql.log`,
      root,
      postgres: database.serverUrl,
    };
  };
  const [redisUrl, kafkaBrokers, source, target] = await Promise.all([
    parts.redis(context),
    parts.kafka(context),
    startSide("source"),
    startSide("target"),
  ]);

  const s3 = await minio;
  const sides = { source, target };
  const postgres = forBothSides((side) => sides[side].postgres ?? "");
  return {
    directory: path,
    versions: forBothSides((side) => sides[side].version),
    metastores: forBothSides((side) => sides[side].metastore),
    sqlPorts: forBothSides((side) => sides[side].sqlPort),
    sqlLogs: forBothSides((side) => sides[side].sqlLog),
    roots: forBothSides((side) => sides[side].root),
    kafkaBrokers,
    redisUrl,
    ...(hdfs && { hdfs: await hdfs }),
    ...(s3 && { s3 }),
    ...((postgres.source || postgres.target) && { postgres }),
  };
}
