import type { Schedule } from "./schedule.ts";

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

export interface MetastoreConfig {
  /** `thrift://host:port`, or for the HTTP transport `http(s)://host:port/path`; tried in order. */
  uris: string[];
  /** The user as whom the server touches files; without it, its own. */
  user?: string;
  timeoutMs: number;
  connections: number;
  /** With `thrift://`, TLS is on if this is given; with `https://` it always is. */
  tls?: TlsConfig;
  authentication?: MetastoreAuthentication;
  isFramed?: boolean;
  isCompact?: boolean;
}

/** It is asked for at each use, so that one in a file can be replaced while Skep runs. As a function it cannot be logged. */
export type Secret = () => string;

/** The server's certificate and name are always verified. Each part is PEM text. */
export interface TlsConfig {
  /** Without it, Node's own authorities. */
  ca?: Secret;
  /** The name to expect in the certificate, if it is not the address's. */
  serverName?: string;
  client?: { certificate: Secret; key: Secret };
}

/** Who Skep is. It is the same object wherever it stands in a config, since a process has one identity. */
export interface KerberosConfig {
  /** Without it, the keytab's first or the ticket cache's. */
  principal?: string;
  /** Absolute paths. With neither, the default ticket cache is used. */
  keytab?: string;
  ticketCache?: string;
  krb5Conf?: string;
}

/** SASL's levels, weakest first, by Hadoop's names. */
export const PROTECTIONS = ["authentication", "integrity", "privacy"] as const;
export type Protection = (typeof PROTECTIONS)[number];

export type MetastoreAuthentication =
  /** `principal` is the server's, and may hold `_HOST`. `protection` is the least that is accepted. */
  | { kind: "kerberos"; client: KerberosConfig; principal: string; protection: (typeof PROTECTIONS)[number] }
  | { kind: "plain"; user: string; password: Secret }
  | { kind: "jwt"; token: Secret };

export interface RedisLogin {
  user?: string;
  password?: Secret;
}

export interface RedisConfig extends RedisLogin {
  /** With `sentinels`, its host is the primary's name there. It may hold the login instead. */
  url: string;
  /** For `rediss://`, on Redis and the Sentinels alike. */
  tls?: TlsConfig;
  sentinels?: Sentinels;
}

export interface Sentinels extends RedisLogin {
  /** Each is `host:port`. */
  addresses: string[];
}

export const KAFKA_MECHANISMS = ["plain", "scram-sha-256", "scram-sha-512"] as const;

export interface KafkaConfig {
  brokers: string[];
  /** For the topics that Skep makes; without it, the broker's default. */
  replicationFactor?: number;
  tls?: TlsConfig;
  sasl?: { mechanism: (typeof KAFKA_MECHANISMS)[number]; user: string; password: Secret };
}

export type StorageConfig = HdfsConfig | S3Config;

/** Hadoop's own protocol. */
export interface RpcConfig {
  /** With Kerberos. Without it, the strongest that each server offers. */
  protection?: Protection;
  /** As `host:port`. */
  nameNodes: string[];
  /** With Kerberos, theirs. It may hold `_HOST`. */
  principal: string;
}

export interface HdfsConfig {
  /** The HTTP address of each NameNode. Without `rpc`, it is not empty. */
  webhdfs: string[];
  rpc?: RpcConfig;
  user?: string;
  /** For `https://`, on NameNodes and DataNodes alike. */
  tls?: TlsConfig;
  /** `principal` is that of SPNEGO, and may hold `_HOST`. */
  kerberos?: { client: KerberosConfig; principal: string };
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
  /** Without these and `profile`, the SDK looks in its usual places. Those from files are read at each access. */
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
  adopt: boolean;
  /** Where a failback puts external tables that have no earlier place on the configured source. */
  failbackBaseDir?: string;
  /** Only after a failback: the configured target is the source, and these of its databases match no pattern. */
  reversal?: { exceptDatabases: string[] };
}
