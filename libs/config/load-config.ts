import { dirname, resolve } from "node:path";
import { parseUri } from "../storage/uri.ts";
import { readBroker, readDirectory, readMetastoreUri, readRedisUrl } from "./addresses.ts";
import type { Config, KafkaConfig, MetastoreConfig, StoreConfig } from "./config.ts";
import { readCopying } from "./copying.ts";
import { readHttp } from "./http.ts";
import { readPolicies } from "./policies.ts";
import { KAFKA_KEYS, METASTORE_KEYS, REDIS_KEYS, TOP_KEYS } from "./schema.ts";
import { type Environment, type Section, Setting } from "./setting.ts";
import { readStorage } from "./storage-entries.ts";
import { readCount, readDuration, readSafeName, readUser } from "./values.ts";
import { readYamlFile } from "./yaml-file.ts";

const DEFAULT_FILE = "skep.yaml";
const DEFAULT_NAMESPACE = "skep";
const DEFAULT_STAGING_RETENTION_MS = 60 * 60_000;
const DEFAULT_STORE_DIRECTORY = ".skep";
const DEFAULT_KEPT_CYCLES = 1_000;
const DEFAULT_POLL_EVERY_MS = 100;
const DEFAULT_LEASE_TIMEOUT_MS = 10_000;
const DEFAULT_METASTORE_TIMEOUT_MS = 30_000;
const DEFAULT_METASTORE_CONNECTIONS = 8;

/** Node fires a timer of 25 days or more at once. */
const LONGEST_TIMEOUT_MS = 24 * 86_400_000;
const LOOPBACK = /^thrift:\/\/(localhost|\[::1\]):/;

/** Reads `file`, else the one that SKEP_CONFIG names, else ./skep.yaml. Every mistake is a UsageError. */
export function loadConfig(file: string | undefined, environment: Environment = process.env): Config {
  const chosen = file ?? (environment.SKEP_CONFIG || DEFAULT_FILE);
  return parseConfig(readYamlFile(chosen), chosen, environment, dirname(chosen));
}

/** Checks an object that has the shape of skep.yaml. `origin` starts each message; relative paths start at `home`. */
export function parseConfig(
  value: unknown,
  origin: string,
  environment: Environment = process.env,
  home = ".",
): Config {
  const root: Setting = new Setting({ origin, environment }, [], value);
  if (root.isBlank) root.fail("is empty", "`skep init` writes one to start from.");
  const { required, optional } = root.section(TOP_KEYS);

  const source = readMetastore(required("source", '{ metastore: "thrift://host:9083" }'));
  const target = readMetastore(required("target", '{ metastore: "thrift://host:9083" }'), source);

  const namespace = optional("namespace");
  const storage = readStorage(optional("storage"));
  const staging = readStaging(required("staging", "hdfs://host:8020/skep/staging"), storage);
  return {
    source,
    target,
    store: readStore(root, optional, home),
    namespace: namespace ? readSafeName(namespace) : DEFAULT_NAMESPACE,
    storage,
    staging,
    stagingRetentionMs: readDuration(optional("stagingRetention"), DEFAULT_STAGING_RETENTION_MS, "zero allowed"),
    keptCycles: readCount(optional("keptCycles")) ?? DEFAULT_KEPT_CYCLES,
    http: readHttp(optional("http")),
    pollEveryMs: readTimeout(optional("pollEvery"), DEFAULT_POLL_EVERY_MS),
    leaseTimeoutMs: readTimeout(optional("leaseTimeout"), DEFAULT_LEASE_TIMEOUT_MS),
    ...readCopying(optional),
    policies: readPolicies(required("policies", "{ NAME: { databases: ..., externalBaseDir: ... } }"), {
      storage,
      staging,
    }),
  };
}

function readMetastore(setting: Setting, source?: MetastoreConfig): MetastoreConfig {
  const { required, optional } = setting.section(METASTORE_KEYS);
  const metastore = required("metastore", '"thrift://host:9083"');
  const uris = [...new Set(metastore.list().map(readMetastoreUri))];
  const serverOf = (uri: string): string => uri.replace(LOOPBACK, "thrift://127.0.0.1:");
  const shared = uris.find((uri) => source?.uris.map(serverOf).includes(serverOf(uri)));
  if (shared) metastore.fail(`names ${shared}, as source.metastore does`, "Give the other warehouse's metastore.");
  return {
    uris,
    ...readUser(optional("user")),
    timeoutMs: readTimeout(optional("timeout"), DEFAULT_METASTORE_TIMEOUT_MS),
    connections: readCount(optional("connections")) ?? DEFAULT_METASTORE_CONNECTIONS,
  };
}

function readStore(root: Setting, optional: Section<keyof typeof TOP_KEYS>["optional"], home: string): StoreConfig {
  const [kafka, redis, directory] = [optional("kafka"), optional("redis"), optional("storeDir")];
  if (!kafka && !redis) {
    if (directory && /^(~|\w+:\/)/.test(directory.text())) {
      directory.refuse("is not a plain local path", "Write it in full, as in /var/lib/skep.");
    }
    return { kind: "embedded", directory: resolve(home, directory?.text() ?? DEFAULT_STORE_DIRECTORY) };
  }
  if (!kafka || !redis) {
    return root.fail(
      kafka ? "has kafka but lacks redis" : "has redis but lacks kafka",
      'Give both `kafka: { brokers: ["host:9092"] }` and `redis: { url: "redis://host:6379" }`, or neither for embedded mode.',
    );
  }
  directory?.fail("has no use beside kafka and redis", "Remove it, or remove those two for embedded mode.");
  const url = readRedisUrl(redis.section(REDIS_KEYS).required("url", '"redis://host:6379"'));
  return { kind: "servers", kafka: readKafka(kafka), redis: { url } };
}

function readKafka(setting: Setting): KafkaConfig {
  const { required, optional } = setting.section(KAFKA_KEYS);
  const brokers = required("brokers", '["host:9092"]').list().map(readBroker);
  const replicationFactor = readCount(optional("replicationFactor"));
  return replicationFactor === undefined ? { brokers } : { brokers, replicationFactor };
}

function readStaging(setting: Setting, storage: Config["storage"]): string {
  const staging = readDirectory(setting, storage);
  if (parseUri(staging).path === "/") {
    setting.refuse(
      "is the root of a file system",
      "Give staging a directory of its own: Skep deletes what ages there.",
    );
  }
  return staging;
}

function readTimeout(setting: Setting | undefined, defaultMs: number): number {
  const milliseconds = readDuration(setting, defaultMs);
  if (milliseconds > LONGEST_TIMEOUT_MS) setting?.refuse("is too long", "Give it at most 24d.");
  return milliseconds;
}
