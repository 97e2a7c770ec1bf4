/** skep.yaml once it is checked, with defaults filled in and durations in milliseconds. */
export interface Config extends CopyingConfig {
  source: MetastoreConfig;
  target: MetastoreConfig;
  kafka: KafkaConfig;
  redis: { url: string };
  /** Starts each topic name and Redis key, so that deployments can share servers. */
  namespace: string;
  /** By URI prefix: `scheme://authority`. A bucket is always under `s3a://`. */
  storage: Map<string, StorageConfig>;
  staging: string;
  stagingRetentionMs: number;
  /** How long the tailer waits after finding the log empty. */
  pollEveryMs: number;
  /** How long a dead service keeps its place before another takes over. */
  leaseTimeoutMs: number;
  policies: Policy[];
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

export interface MetastoreConfig {
  /** `thrift://host:port`, tried in order. */
  uris: string[];
  /** The user as whom the server touches files; without it, its own. */
  user?: string;
  timeoutMs: number;
  connections: number;
}

export interface KafkaConfig {
  brokers: string[];
  /** For the topics that Skep makes; without it, the broker's default. */
  replicationFactor?: number;
}

export type StorageConfig = WebHdfsConfig | S3Config;

export interface WebHdfsConfig {
  /** The HTTP address of each NameNode. */
  webhdfs: string[];
  user?: string;
}

export const ENCRYPTIONS = ["AES256", "aws:kms"] as const;
export const CANNED_ACLS = [
  "private",
  "bucket-owner-full-control",
  "bucket-owner-read",
  "authenticated-read",
  "aws-exec-read",
  "public-read",
  "public-read-write",
] as const;

export interface S3Config {
  /** Without it, AWS. */
  endpoint?: string;
  region?: string;
  pathStyle?: boolean;
  /** Without these and `profile`, the SDK looks in its usual places. */
  keys?: { accessKeyId: string; secretAccessKey: string; sessionToken?: string };
  profile?: string;
  /** Assumed with the credentials above. */
  roleArn?: string;
  stsEndpoint?: string;
  encryption?: (typeof ENCRYPTIONS)[number];
  kmsKeyId?: string;
  acl?: (typeof CANNED_ACLS)[number];
}

export interface Policy {
  name: string;
  /** In lower case; `*` stands for any text. */
  databases: string[];
  externalBaseDir: string;
  /** They match a whole table name, in any case. */
  include?: RegExp;
  exclude?: RegExp;
  /** From a source database's name to the target's, in lower case. */
  rename: Map<string, string>;
  sweepEveryMs: number;
  /** Whether external tables and partitions appear before their files. */
  isMetadataFirst: boolean;
  /** Whether owners, permissions and ACLs are copied. */
  preserveAttributes: boolean;
  /** Null if it is off. */
  brake: BrakeConfig | null;
  maxLoadTasks: number;
  openTxnTimeoutMs: number;
  /** Whether a snapshot aborts the source's writers once it has waited `openTxnTimeoutMs` for them. */
  abortOpenTxns: boolean;
  autoRecover: boolean;
}
