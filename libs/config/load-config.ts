import { parseUri } from "../storage/uri.ts";
import { readBroker, readDirectory, readMetastoreUri, readRedisUrl } from "./addresses.ts";
import type { Config, KafkaConfig, MetastoreConfig } from "./config.ts";
import { COPYING_KEYS, readCopying } from "./copying.ts";
import { readPolicies } from "./policies.ts";
import { type Environment, Setting } from "./setting.ts";
import { readStorage } from "./storage-entries.ts";
import { readCount, readDuration, readSafeName, readUser } from "./values.ts";
import { readYamlFile } from "./yaml-file.ts";

const TOP_KEYS = [
  "source",
  "target",
  "kafka",
  "redis",
  "namespace",
  "storage",
  "staging",
  "stagingRetention",
  "pollEvery",
  "leaseTimeout",
  ...COPYING_KEYS,
  "policies",
] as const;

const DEFAULT_FILE = "skep.yaml";
const DEFAULT_NAMESPACE = "skep";
const DEFAULT_STAGING_RETENTION_MS = 60 * 60_000;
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
  return parseConfig(readYamlFile(chosen), chosen, environment);
}

/** Checks an object that has the shape of skep.yaml. `origin` starts each message. */
export function parseConfig(value: unknown, origin: string, environment: Environment = process.env): Config {
  const root: Setting = new Setting({ origin, environment }, [], value);
  if (root.isBlank) root.fail("is empty", "Start from deploy/skep.example.yaml.");
  const { required, optional } = root.section(TOP_KEYS);

  const source = readMetastore(required("source", '{ metastore: "thrift://host:9083" }'));
  const target = readMetastore(required("target", '{ metastore: "thrift://host:9083" }'), source);

  const [kafka, redis] = [optional("kafka"), optional("redis")];
  if (!kafka || !redis) {
    const absent = [kafka ? [] : "kafka", redis ? [] : "redis"].flat().join(" and ");
    root.fail(
      `lacks ${absent}, and running on an embedded store is not supported yet`,
      'Give both `kafka: { brokers: ["host:9092"] }` and `redis: { url: "redis://host:6379" }`.',
    );
  }

  const namespace = optional("namespace");
  const storage = readStorage(optional("storage"));
  const staging = readStaging(required("staging", "hdfs://host:8020/skep/staging"), storage);
  return {
    source,
    target,
    kafka: readKafka(kafka),
    redis: { url: readRedisUrl(redis.section(["url"]).required("url", '"redis://host:6379"')) },
    namespace: namespace ? readSafeName(namespace) : DEFAULT_NAMESPACE,
    storage,
    staging,
    stagingRetentionMs: readDuration(optional("stagingRetention"), DEFAULT_STAGING_RETENTION_MS, "zero allowed"),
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
  const { required, optional } = setting.section(["metastore", "user", "timeout", "connections"]);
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

function readKafka(setting: Setting): KafkaConfig {
  const { required, optional } = setting.section(["brokers", "replicationFactor"]);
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
