import type { Config, Policy } from "../../libs/config/config.ts";
import { SkepError, UsageError } from "../../libs/errors/errors.ts";
import type { MetastoreReader } from "../../libs/metastore/metastore.ts";
import { checkVersions } from "../../libs/metastore/versions.ts";
import { ADD_LISTENER, readListeners } from "../../libs/operator/doctor/listener.ts";
import { ONE_METASTORE } from "../../libs/operator/doctor/metastores.ts";
import type { Storage } from "../../libs/storage/storage.ts";

export async function keepsLog(metastore: MetastoreReader): Promise<boolean> {
  const { isTransactional, isPlain } = await readListeners((key) => metastore.setting(key));
  return isTransactional || isPlain;
}

/** Without the listener the log stays empty, which looks just like a source that nobody writes to. */
export async function checkSource(config: Config, source: MetastoreReader): Promise<void> {
  await source.currentEventId();
  if (await keepsLog(source)) return;
  throw new SkepError(
    `The metastore at ${config.source.uris.join(", ")} (source.metastore) keeps no notification log.`,
    ADD_LISTENER,
  );
}

export async function checkDistinct(source: MetastoreReader, target: MetastoreReader): Promise<void> {
  if ((await source.identity()) !== (await target.identity())) return checkVersions(source, target);
  throw new UsageError(ONE_METASTORE.problem, ONE_METASTORE.remedy);
}

export async function checkSides({
  config,
  source,
  target,
}: { config: Config } & Record<"source" | "target", MetastoreReader>): Promise<void> {
  await checkSource(config, source);
  await checkDistinct(source, target);
}

export async function checkStorage(config: Config, policies: Policy[], storage: Storage): Promise<void> {
  const places = [
    ["staging", config.staging] as const,
    ...policies.map(({ name, externalBaseDir }) => [`policies.${name}.externalBaseDir`, externalBaseDir] as const),
  ];
  for (const [key, uri] of places) {
    const status = await storage.status(uri).catch((error: unknown) => {
      throw error instanceof SkepError ? new SkepError(`${key}: ${error.problem}`, error.remedy) : error;
    });
    if (status?.kind === "file") throw new UsageError(`${key}: ${uri} is a file.`, "Name a directory.");
  }
}
