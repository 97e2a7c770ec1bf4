/** skep.yaml once it is checked, with defaults filled in and durations in milliseconds. */
export interface Config {
  source: MetastoreConfig;
  target: MetastoreConfig;
  kafka: KafkaConfig;
  redis: { url: string };
  /** Starts each topic name and Redis key, so that deployments can share servers. */
  namespace: string;
  /** By URI prefix: `scheme://authority`. */
  storage: Map<string, WebHdfsConfig>;
  staging: string;
  stagingRetentionMs: number;
  /** How long the tailer waits after finding the log empty. */
  pollEveryMs: number;
  /** How long a dead service keeps its place before another takes over. */
  leaseTimeoutMs: number;
  /** Copy tasks that one copier runs at a time. */
  copyConcurrency: number;
  policies: Policy[];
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

export interface WebHdfsConfig {
  /** The HTTP address of each NameNode. */
  webhdfs: string[];
  user?: string;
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
  maxLoadTasks: number;
  openTxnTimeoutMs: number;
  /** Whether a snapshot aborts the source's writers once it has waited `openTxnTimeoutMs` for them. */
  abortOpenTxns: boolean;
  autoRecover: boolean;
}
