import type { Condition } from "./conditions.ts";
import type { KafkaConfig } from "./kafka-config.ts";
import type { MetastoreConfig } from "./metastore-config.ts";
import type { RedisConfig } from "./redis-config.ts";
import type { Schedule } from "./schedule.ts";
import type { StorageConfig } from "./storage-config.ts";

/** skep.yaml once it is checked, with defaults filled in and durations in milliseconds. */
export interface Config extends CopyingConfig {
  source: MetastoreConfig;
  target: MetastoreConfig;
  store: StoreConfig;
  /** Starts each topic name and Redis key, so that deployments can share servers. */
  namespace: string;
  /** By URI prefix: `scheme://authority`. A bucket is always under `s3a://`. */
  storage: Map<string, StorageConfig>;
  staging: string;
  stagingRetentionMs: number;
  keptCycles: number;
  /** Null if it is off. */
  http: HttpConfig | null;
  /** How long the tailer waits after finding the log empty. */
  pollEveryMs: number;
  /** How long a dead service keeps its place before another takes over. */
  leaseTimeoutMs: number;
  policies: Policy[];
}

/** Where the bus and the state are. `directory` is absolute, and holds a store for each namespace. */
export type StoreConfig =
  | {
      kind: "servers";
      kafka: KafkaConfig;
      redis: RedisConfig;
    } /** `isChosen` is false if the config says nothing of a store, as one that was cut off may. */
  | { kind: "embedded"; directory: string; isChosen: boolean };

export interface HttpConfig {
  host: string;
  port: number;
  /** False for the default, which another process on this machine may have taken. */
  isPortChosen: boolean;
  /** Read it at each use: one from a file is read anew, and throws if the file is unusable. */
  token?: string;
}

export interface CopyingConfig {
  /** Files that one copier copies at a time from each of its two queues. */
  copyConcurrency: number;
  /** Bytes per second for all copiers together, and for each. Null is no cap. */
  bandwidth: number | null;
  copierBandwidth: number | null;
  /** A larger file is copied in pieces, where the target can join them. */
  pieceBytes: number;
  verifyChecksums: boolean;
}

/** Removals are held once they pass `share` of the tables or of the bytes, and also the number given for those. */
export interface BrakeConfig {
  share: number;
  tables: number;
  bytes: number;
}

export interface HistoryConfig {
  windowMs: number;
  /** For the files that it keeps. Null is no cap. */
  maxBytes: number | null;
}

/** What lies at or below the source's directory `from` goes to the same path below `to`. */
export interface PathMapping {
  from: string;
  to: string;
}

export interface PartitionFilter {
  /** As it was written. */
  text: string;
  condition: Condition;
  /** If it speaks of today: the time zone whose days count. */
  rollsIn?: string;
}

export interface Policy {
  name: string;
  /** In lower case; `*` stands for any text. */
  databases: string[];
  externalBaseDir: string;
  /** The longest prefix comes first. No two destinations overlap, nor does one with the base directory. */
  paths?: PathMapping[];
  /** By the source's `database.table`, in lower case. */
  partitions?: Map<string, PartitionFilter>;
  /** With `data: none`: the replicas read the source's own files, and Skep changes no table's files. */
  sharesFiles?: true;
  /** Managed tables become external ones. */
  convert?: "external";
  /** They match a whole table name, in any case. */
  include?: RegExp;
  exclude?: RegExp;
  /** From a source database's name to the target's, in lower case. */
  rename: Map<string, string>;
  /** Null is continuous. */
  schedule: Schedule | null;
  verification: { schedule: Schedule; checksums: boolean; repair: boolean } | null;
  sweepEveryMs: number;
  /** Whether external tables and partitions appear before their files. */
  isMetadataFirst: boolean;
  /** Whether owners, permissions and ACLs are copied. */
  preserveAttributes: boolean;
  /** Whether copies get their originals' permissions as far as Skep's user may give them, or the target's defaults. */
  keepsPermissions: boolean;
  allowUnencrypted: boolean;
  /** Whether a Delta table is whole though the times of its commits are those of their copies. */
  allowCopyTimes: boolean;
  /** The keys of properties that may go on naming the source's files. */
  ignoreProperties?: RegExp;
  /** Each is null if it is off. */
  brake: BrakeConfig | null;
  history: HistoryConfig | null;
  maxLoadTasks: number;
  openTxnTimeoutMs: number;
  /** Whether a resync aborts the source's writers once it has waited `openTxnTimeoutMs` for them. */
  abortOpenTxns: boolean;
  autoRecover: boolean;
  copiesGrants: boolean;
  adopt: boolean;
  /** Where a failback puts external tables that have no earlier place on the configured source. */
  failbackBaseDir?: string;
  /** Only after a failback: the configured target is the source, and these of its databases match no pattern. */
  reversal?: { exceptDatabases: string[] };
}
