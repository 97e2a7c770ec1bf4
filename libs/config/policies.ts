import { sharedNamesAmong } from "../support/shared-names.ts";
import { inOneSpelling, joinUri, pathBelow } from "../support/uri.ts";
import { readDirectory } from "./addresses.ts";
import type { BrakeConfig, Config, HistoryConfig, Policy } from "./config.ts";
import { parseHiveHours } from "./duration.ts";
import { matchesGlob } from "./glob.ts";
import { HIVE_PREFIX, POLICY_SPELLINGS } from "./hive-names.ts";
import { readPartitionFilters } from "./partition-filters.ts";
import { checkDestinations, readPaths } from "./path-mappings.ts";
import { POLICY_KEYS, VERIFY_KEYS } from "./policy-keys.ts";
import { readSchedule, readTimeZone } from "./schedules.ts";
import type { Setting } from "./setting.ts";
import { parseSize } from "./size.ts";
import { readChoice, readCount, readDuration, readPattern, readSafeName, readSwitch } from "./values.ts";

const DEFAULT_SWEEP_EVERY_MS = 5 * 60_000;
const DEFAULT_HISTORY_MS = 24 * 60 * 60_000;
const DEFAULT_MAX_LOAD_TASKS = 10_000;
const DEFAULT_OPEN_TXN_TIMEOUT_MS = 60 * 60_000;
/** Half of a small warehouse is an everyday change, so unless a share is asked for, only a large loss counts. */
const DEFAULT_BRAKE: BrakeConfig = { share: 0.5, tables: 10, bytes: 100e9 };

const RESHAPING_KEYS = ["paths", "convert", "partitions"] as const;

const DATABASE_PATTERN = /^[\p{L}\p{N}_*-]+$/u;

/** A word and a dot that start an alternative, as in `sales.orders` and `sales\..*`, but not in `sales.*`. */
const QUALIFIER = /(?:^\^?|[|(]|\(\?:)([\p{L}\p{N}_-]+)(?:\\\.|\.(?=[\p{L}\p{N}_(.]))/gu;

type Places = Pick<Config, "storage" | "staging"> & { isTargetGlue: boolean };

export function readPolicies(setting: Setting, places: Places): Policy[] {
  const entries = setting.entries();
  if (entries.length === 0) setting.fail("is empty", "Add a policy, with its databases and externalBaseDir.");
  const names = new Set<string>();
  const owners = new Map<string, string>();
  const read = entries.map(({ key, value }) => {
    const name = readSafeName(key);
    if (names.has(name)) key.fail("is given twice", "Give each policy its own name.");
    names.add(name);
    const policy = readPolicy(name, value, places);
    for (const target of literalTargetsOf(policy, value)) {
      const owner = owners.get(target);
      if (owner !== undefined) {
        value.fail(
          `writes to the target database ${target}, as the policy ${owner} does`,
          "A database has one owner: take it out of one policy, or rename it there.",
        );
      }
      owners.set(target, name);
    }
    return { policy, value };
  });

  const policies = read.map(({ policy }) => policy);
  for (const { policy, value } of read) {
    checkDestinations(value, policy, policies, places.staging);
    const cleaned = [...names].find((name) => isWithin(joinUri(places.staging, name), policy.externalBaseDir));
    if (cleaned !== undefined) {
      value.fail(
        `has its externalBaseDir where the policy ${cleaned} stages its batches, which are deleted once loaded`,
        "Move staging or the base directory.",
      );
    }
  }
  return policies;
}

function readPolicy(name: string, setting: Setting, { storage, staging, isTargetGlue }: Places): Policy {
  const { required, optional } = setting.section(POLICY_KEYS, POLICY_SPELLINGS);
  const timeZone = readTimeZone(optional("timeZone"));
  const timing = optional("schedule");
  const schedule = timing && timing.text() !== "continuous" ? readSchedule(timing, timeZone) : null;

  const databases = [...new Set(required("databases", '[sales, "mart_*"]').list().map(readDatabasePattern))];
  const base = required("externalBaseDir", "hdfs://host:8020/replica");
  const externalBaseDir = readDirectory(base, storage, "target");
  if (inOneSpelling(externalBaseDir) === inOneSpelling(staging)) {
    base.fail(
      "is the same as staging",
      "Give staging a directory of its own, so that it cannot be taken for a table's.",
    );
  }
  const failbackBase = optional("failbackBaseDir");
  const [include, exclude, ignored] = [optional("include"), optional("exclude"), optional("ignoreProperties")];
  const preserveAttributes = readSwitch(optional("preserveAttributes")) ?? false;
  const keepsPermissions = readChoice(optional("permissions"), ["source", "target"]) !== "target";
  if (preserveAttributes && !keepsPermissions) {
    optional("permissions")?.fail("is target, but preserveAttributes keeps the source's", "Remove one of the two.");
  }
  if (isTargetGlue && readSwitch(optional("grants"))) {
    optional("grants")?.fail(
      "cannot be used: Glue keeps no roles or grants",
      "Remove it, and give those rights in IAM or Lake Formation.",
    );
  }
  const sharesFiles = readChoice(optional("data"), ["copy", "none"]) === "none";
  if (sharesFiles)
    optional("paths")?.fail(
      "has no effect with data: none, which keeps the source's locations",
      "Remove one of the two.",
    );
  const [sharedName] = sharesFiles ? sharedNamesAmong(storage.keys()) : [];
  if (sharedName !== undefined)
    optional("data")?.fail(
      `is none, but on the target the source's locations on ${sharedName} would mean the target's own cluster`,
      "Remove the key, so that the files are copied.",
    );
  const adopt = readSwitch(optional("adopt")) ?? false;
  for (const key of adopt ? [...RESHAPING_KEYS, ...(sharesFiles ? (["data"] as const) : [])] : []) {
    optional(key)?.fail(
      "cannot go with adopt, which takes Hive's replica as it lies",
      "Take the replica over first. Then remove adopt, and add this key.",
    );
  }
  const paths = optional("paths");
  const convert = readChoice(optional("convert"), ["external"] as const);
  const tables = {
    databases,
    ...(include && { include: readTables(include, databases) }),
    ...(exclude && { exclude: readTables(exclude, databases) }),
  };
  const partitions = optional("partitions");
  return {
    name,
    ...tables,
    externalBaseDir,
    ...(paths && { paths: readPaths(paths, storage) }),
    ...(sharesFiles && { sharesFiles }),
    ...(convert && { convert }),
    ...(failbackBase && { failbackBaseDir: readDirectory(failbackBase, storage, "source") }),
    ...(partitions && { partitions: readPartitionFilters(partitions, tables, timeZone) }),
    ...(ignored && { ignoreProperties: readPattern(ignored) }),
    rename: readRenames(optional("rename"), databases),
    schedule,
    verification: readVerification(optional("verify"), timeZone),
    sweepEveryMs: readDuration(optional("sweepEvery"), DEFAULT_SWEEP_EVERY_MS),
    isMetadataFirst: readIsMetadataFirst(optional("externalOrder")),
    preserveAttributes,
    keepsPermissions,
    allowCopyTimes: readSwitch(optional("allowCopyTimes")) ?? false,
    allowUnencrypted: readSwitch(optional("allowUnencrypted")) ?? false,
    brake: readBrake(optional("brake")),
    history: readHistory(optional("keepHistory"), optional("maxHistorySize")),
    maxLoadTasks: readCount(optional("maxLoadTasks")) ?? DEFAULT_MAX_LOAD_TASKS,
    openTxnTimeoutMs: readOpenTxnTimeout(optional("openTxnTimeout")),
    abortOpenTxns: readSwitch(optional("abortOpenTxns")) ?? false,
    autoRecover: readSwitch(optional("autoRecover")) ?? true,
    copiesGrants: readSwitch(optional("grants")) ?? false,
    adopt,
  };
}

/** A pattern is held against a table's name alone, so one that starts with a database's would match nothing. */
function readTables(setting: Setting, databases: string[]): RegExp {
  const pattern = readPattern(setting);
  for (const [, start = ""] of setting.text().matchAll(QUALIFIER)) {
    if (!databases.some((glob) => matchesGlob(glob, start.toLowerCase()))) continue;
    setting.refuse(
      `starts with the database ${start}, but is held against a table's name alone`,
      `Leave out "${start}." and choose databases with \`databases\`. For a dot within a table's name, write [.].`,
    );
  }
  return pattern;
}

function readOpenTxnTimeout(setting: Setting | undefined): number {
  const asInHive = setting?.key.startsWith(HIVE_PREFIX) ? parseHiveHours(setting.text()) : undefined;
  return asInHive ?? readDuration(setting, DEFAULT_OPEN_TXN_TIMEOUT_MS, "zero allowed");
}

function readIsMetadataFirst(setting: Setting | undefined): boolean {
  const order = setting?.text() ?? "data-first";
  if (order !== "data-first" && order !== "metadata-first") {
    setting?.refuse("is not an order", "Write data-first or metadata-first.");
  }
  return order === "metadata-first";
}

function readBrake(setting: Setting | undefined): BrakeConfig | null {
  if (!setting) return DEFAULT_BRAKE;
  if (setting.isOff) return null;
  const [, percent] = /^(\d{1,2}(?:\.\d+)?)\s?%$/.exec(setting.text()) ?? [];
  if (percent === undefined) setting.refuse("is not a share below 100%", "Write one such as 25%, or off.");
  return { share: Number(percent) / 100, tables: 0, bytes: 0 };
}

function readHistory(window: Setting | undefined, size: Setting | undefined): HistoryConfig | null {
  if (window?.isOff) {
    size?.fail("is given, but keepHistory is off", "Remove one of the two.");
    return null;
  }
  const maxBytes = size ? parseSize(size.text()) : null;
  if (size && !maxBytes) size.refuse("is not a size", "Write a number and a unit, as in 500GB or 5TiB.");
  return { windowMs: readDuration(window, DEFAULT_HISTORY_MS), maxBytes: maxBytes ?? null };
}

function readVerification(setting: Setting | undefined, timeZone: string): Policy["verification"] {
  if (!setting) return null;
  const { required, optional } = setting.section(VERIFY_KEYS);
  return {
    schedule: readSchedule(required("schedule", "1d"), timeZone),
    checksums: readSwitch(optional("checksums")) ?? false,
    repair: readSwitch(optional("repair")) ?? false,
  };
}

function readDatabasePattern(setting: Setting): string {
  const pattern = setting.text().toLowerCase();
  if (!DATABASE_PATTERN.test(pattern)) {
    setting.refuse("is not a database's name", 'Use letters, digits, _ and -, and * for any text, as in "mart_*".');
  }
  return pattern;
}

function readDatabaseName(setting: Setting): string {
  const name = readDatabasePattern(setting);
  if (name.includes("*")) setting.refuse("is a pattern", "Rename each database by its whole name.");
  return name;
}

function readRenames(setting: Setting | undefined, databases: string[]): Map<string, string> {
  if (setting?.isBlank) setting.fail("has no value", "Add `SOURCE: TARGET` below it, or remove the key.");
  const renames = new Map<string, string>();
  for (const { key, value } of setting?.entries() ?? []) {
    const source = readDatabaseName(key);
    if (renames.has(source)) key.fail("is given twice", "Keep one: Hive ignores case in names.");
    if (!databases.some((pattern) => matchesGlob(pattern, source))) {
      key.fail("is not one of the policy's databases", "Write the source's name on the left, or add it to databases.");
    }
    renames.set(source, readDatabaseName(value));
  }
  return renames;
}

/** The target databases that a policy names outright. What its patterns match is known only at run time. */
function literalTargetsOf({ databases, rename }: Policy, setting: Setting): string[] {
  const sources = new Map<string, string>();
  for (const source of new Set([...databases.filter((pattern) => !pattern.includes("*")), ...rename.keys()])) {
    const target = rename.get(source) ?? source;
    const other = sources.get(target);
    if (other !== undefined) {
      setting.fail(
        `would put both ${other} and ${source} into the target database ${target}`,
        "Under rename, give each its own name.",
      );
    }
    sources.set(target, source);
  }
  return [...sources.keys()];
}

function isWithin(root: string, uri: string): boolean {
  return pathBelow(inOneSpelling(root), inOneSpelling(uri)) !== undefined;
}
