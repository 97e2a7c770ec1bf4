import { readFile, rm, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import type { Supervisor } from "../supervisor.ts";
import { cached, fingerprint, type Progress } from "./cache.ts";
import { findMaven, hasDefaultJava } from "./programs.ts";

const DOWNLOAD_TIMEOUT_MS = 60 * 60_000;
const SCHEMA_ARCHIVE = "hive-standalone-metastore-server-4.0.1-bin.tar.gz";
const SCHEMA_SCRIPTS = "apache-hive-metastore-4.0.1-bin/scripts/metastore/upgrade";

export type DatabaseKind = "derby" | "postgres";

/** A JDK and a set of jars: all that is needed to run one of their classes. */
export interface JavaRuntime {
  java: string;
  classPath: string[];
}

export interface HiveRuntime extends JavaRuntime {
  /** Hive's script that creates the 4.0.0 schema. */
  schemaScripts: Record<DatabaseKind, string>;
}

export async function fetchHive(java: string, onProgress: Progress): Promise<HiveRuntime> {
  const scriptOf = (kind: DatabaseKind): string => `${SCHEMA_SCRIPTS}/${kind}/hive-schema-4.0.0.${kind}.sql`;
  const directory = await fetchJars("hive", java, onProgress, async (directory, supervisor) => {
    const archive = join(directory, "lib", SCHEMA_ARCHIVE);
    const argv = ["tar", "-xzf", archive, scriptOf("derby"), scriptOf("postgres")];
    await supervisor.run({ name: "unpack-schema", argv, cwd: directory });
    await rm(archive);
  });
  return {
    java,
    // Other jars repeat classes of hive-exec, and a wildcard expands in no fixed order.
    classPath: [join(directory, "lib", "hive-exec-4.2.0.jar"), join(directory, "lib", "*")],
    schemaScripts: { derby: join(directory, scriptOf("derby")), postgres: join(directory, scriptOf("postgres")) },
  };
}

export async function fetchKafka(java: string, onProgress: Progress): Promise<JavaRuntime> {
  return { java, classPath: [join(await fetchJars("kafka", java, onProgress), "lib", "*")] };
}

/** Hadoop's client for `s3a://`, as an entry for the end of Hive's class path. */
export async function fetchS3Client(java: string, onProgress: Progress): Promise<string> {
  return join(await fetchJars("s3a", java, onProgress), "lib", "*");
}

async function fetchJars(
  name: string,
  java: string,
  onProgress: Progress,
  finish?: (directory: string, supervisor: Supervisor) => Promise<void>,
): Promise<string> {
  const pom = await readFile(new URL(`../java/${name}.pom.xml`, import.meta.url), "utf8");
  return cached(`${name}-${fingerprint(pom)}`, async (directory, supervisor) => {
    const maven = await findMaven(onProgress);
    onProgress(`Downloading the jars for ${name} with Maven; the first time takes a few minutes`);
    await writeFile(join(directory, "pom.xml"), pom);
    await supervisor.run({
      name: `download-${name}`,
      argv: [
        ...[maven, "--batch-mode", "dependency:copy-dependencies"],
        // Maven 3.9 then reads poms in parallel and locks its repository; older ones ignore these.
        ...["-Daether.dependencyCollector.impl=bf", "-Daether.syncContext.named.factory=file-lock"],
        "-Daether.syncContext.named.nameMapper=file-gav",
      ],
      cwd: directory,
      // A Java that Maven already runs on is left alone, since its trust store may hold a mirror's certificate.
      env: hasDefaultJava() ? {} : { JAVA_HOME: dirname(dirname(java)) },
      timeoutMs: DOWNLOAD_TIMEOUT_MS,
    });
    await finish?.(directory, supervisor);
  });
}
