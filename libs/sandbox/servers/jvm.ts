import { writeFileSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { delimiter, dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import type { Command } from "../supervisor.ts";
import { cached, fingerprint } from "../tools/cache.ts";
import type { JavaRuntime } from "../tools/jars.ts";

export type Settings = Record<string, string | number | boolean>;

// Hive and Hadoop reach into these by reflection, mostly to serialize query plans.
const OPENED_PACKAGES = [
  ...["io", "lang", "lang.reflect", "net", "nio"].map((name) => `java.base/java.${name}`),
  ...["", ".concurrent", ".concurrent.atomic", ".regex"].map((name) => `java.base/java.util${name}`),
  "java.sql/java.sql",
];

const LOGGING: Settings = {
  "appender.console.type": "Console",
  "appender.console.name": "console",
  "appender.console.layout.type": "PatternLayout",
  "appender.console.layout.pattern": "%d{ISO8601} %p [%t] %c{1}: %m%n",
  // Tez warns several times in every task about the YARN container that it is not in.
  "logger.tez.name": "org.apache.tez",
  "logger.tez.level": "ERROR",
  "rootLogger.level": "WARN",
  "rootLogger.appenderRef.console.ref": "console",
};

// These would make Hive read the settings of a real cluster, or run its launcher.
const FOREIGN_INSTALLATION = Object.fromEntries(
  ["HIVE", "METASTORE", "HADOOP", "TEZ"].flatMap((name) => [
    [`${name}_HOME`, undefined],
    [`${name}_CONF_DIR`, undefined],
  ]),
);

export interface JavaProgram {
  name: string;
  runtime: JavaRuntime;
  /** Its working directory. It comes first on the class path, where Hive and Hadoop look for their settings. */
  home: string;
  heapMegabytes: number;
  /** The main class and its arguments, after any more options for the JVM. */
  main: string[];
}

export function javaCommand({ name, runtime, home, heapMegabytes, main }: JavaProgram): Command {
  const logging = join(home, `${name}-log4j2.properties`);
  writeFileSync(logging, asProperties(LOGGING));
  return {
    name,
    cwd: home,
    env: { ...FOREIGN_INSTALLATION, HADOOP_USER_NAME: undefined, ...runtime.env },
    argv: [
      runtime.java,
      "-Xms192m",
      `-Xmx${heapMegabytes}m`,
      // Seven JVMs share a few cores, so background collectors and the optimizing compiler cost more than they save.
      "-XX:+UseSerialGC",
      "-XX:TieredStopAtLevel=1",
      "-XX:ReservedCodeCacheSize=160m",
      // A killed JVM would leave its counters in the system's temporary directory.
      "-XX:-UsePerfData",
      `-Djava.io.tmpdir=${home}`,
      "-Djava.net.preferIPv4Stack=true",
      `-Dlog4j.configurationFile=${logging}`,
      ...(runtime.isJava8 ? [] : OPENED_PACKAGES.map((name) => `--add-opens=${name}=ALL-UNNAMED`)),
      "-classpath",
      [home, ...runtime.classPath].join(delimiter),
      ...main,
    ],
  };
}

/** The runtime, with these classes from `java/` ahead of its own. */
export async function compileJava(name: string, runtime: JavaRuntime, classNames: string[]): Promise<JavaRuntime> {
  const { java, classPath, isJava8 } = runtime;
  const sources = classNames.map((one) => fileURLToPath(new URL(`../java/${one}.java`, import.meta.url)));
  const texts = await Promise.all(sources.map((source) => readFile(source, "utf8")));
  const classes = await cached(`${name}-${fingerprint(...texts, ...classPath)}`, (directory, supervisor) =>
    supervisor.run({
      name: `compile-${name}`,
      argv: [
        ...[join(dirname(java), "javac"), ...(isJava8 ? [] : ["--release", "21"]), "-proc:none"],
        ...["-classpath", classPath.join(delimiter), "-d", directory, ...sources],
      ],
    }),
  );
  return { java, isJava8, classPath: [classes, ...classPath] };
}

export function asProperties(settings: Settings): string {
  return Object.entries(settings)
    .map(([key, value]) => `${key}=${value}\n`)
    .join("");
}

export function asHadoopXml(settings: Settings): string {
  const escaped = (text: string): string => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;");
  const properties = Object.entries(settings).map(
    ([key, value]) => `  <property><name>${key}</name><value>${escaped(String(value))}</value></property>\n`,
  );
  return `<configuration>\n${properties.join("")}</configuration>\n`;
}
