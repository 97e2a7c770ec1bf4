// The keys of skep.yaml, but for those under `storage`, `policies`, `kafka`, `redis` and `tls`.
import { FROM_FILE, type Keys, REQUIRED, TLS } from "./keys.ts";

export const TOP_KEYS = {
  source: [REQUIRED, "The [metastore](#a-metastore) that is read."],
  target: [REQUIRED, "The [metastore](#a-metastore) that is written. It must be another."],
  kerberos: [
    "the default ticket cache",
    "Who Skep is to servers that have `auth: kerberos`: see [Kerberos](#kerberos).",
  ],
  kafka: [
    "none",
    "[Kafka](#kafka). Give both `kafka` and `redis`, or neither for [embedded mode](../operate/embedded.md).",
  ],
  redis: ["none", "[Redis](#redis)."],
  storeDir: [
    "`.skep`",
    "In embedded mode, the local directory of the store. A relative path starts at the config file.",
  ],
  namespace: [
    "`skep`",
    "Starts each topic name and Redis key, so that deployments can share servers. With a `catalog`, the default is `skep-<source's>-<target's>`.",
  ],
  storage: [
    "none",
    "One entry for each [HDFS](#storage), [S3 bucket](#s3), and [Azure container or Google bucket](cloud-storage.md).",
  ],
  staging: [REQUIRED, "The directory where batches of changes wait. Table data is not staged there."],
  stagingRetention: ["`1h`", "How long a loaded batch is kept."],
  keptCycles: ["`1000`", "How many cycles of each policy `skep history` can show."],
  http: ["on loopback", "Where the dashboard, the metrics and the health routes are [served](#http), or `off`."],
  pollEvery: [
    "`100ms`",
    "The tailer's wait between polls in a steady flow. After an empty one it is a quarter of that, and after 120, 2.5 times. The eight polls that follow an event in a quiet time wait a twenty-fifth of it.",
  ],
  leaseTimeout: ["`10s`", "How long a dead service keeps its place before another takes over."],
  copyConcurrency: [
    "`32`",
    "Files that one copier copies at a time, from each of its two queues. At most a quarter of them are of 4 MiB or more.",
  ],
  bandwidth: ["`off`", "A [cap](../operate/operations.md#bandwidth) for all copiers together."],
  copierBandwidth: ["`off`", "A cap for each copier."],
  pieceSize: ["`128MiB`", "A larger file is copied in pieces. From `5MiB` to `4GiB`."],
  verifyChecksums: ["`true`", "With `false`, copies are verified by length alone, at fewer calls."],
  policies: [REQUIRED, "[Policies](#a-policy) by name."],
} as const satisfies Keys;

export const METASTORE_KEYS = {
  metastore: [
    REQUIRED,
    "`thrift://host:port` or `http(s)://host:port/path`, or a list that is tried in order. Or [`zookeeper://host:port/namespace`](zookeeper.md).",
  ],
  glue: ["none", "For the target, [AWS Glue](glue.md) in place of `metastore`."],
  catalog: ["`hive`", "[The catalog](catalogs.md) of that metastore, in Hive 3 and 4."],
  siteFiles: ["none", "Hadoop's and Hive's [site files](#site-files), which stand in for the keys that you leave out."],
  auth: ["`none`", "`kerberos` or `plain` with `thrift://`; `jwt` with HTTP."],
  user: ["the server's own", "The user as whom that metastore touches files; with `plain`, the login."],
  principal: ["`hive/_HOST`", "With `kerberos`, the server's. `_HOST` stands for the host in its address."],
  protection: [
    "`authentication`",
    "With `kerberos`, the least that Skep accepts: that, `integrity` or `privacy`. It takes the strongest that is offered.",
  ],
  password: ["none", "With `plain`. Without `tls` it crosses the network as it is."],
  passwordFile: FROM_FILE,
  token: ["none", "With `jwt`."],
  tokenFile: FROM_FILE,
  tls: ["`false`; on with `https://`", TLS],
  zookeeperTls: ["`false`", "As `tls`, for the connection to ZooKeeper."],
  framed: ["`false`", "For a server with `metastore.thrift.framed.transport.enabled`."],
  compact: ["`false`", "For a server with `metastore.thrift.compact.protocol.enabled`."],
  timeout: ["`30s`", "The limit on one call."],
  connections: ["`8`", "Connections to it from one process."],
} as const satisfies Keys;

export const KERBEROS_KEYS = {
  principal: ["the keytab's first, or the cache's", "Skep's own, as in `skep@EXAMPLE.ORG`."],
  keytab: ["none", "A keytab, from which Skep gets its tickets."],
  ticketCache: ["the default one", "Instead of a keytab, a cache file that something else keeps fresh."],
  krb5Conf: ["the system's", "Another `krb5.conf`."],
} as const satisfies Keys;

export const HTTP_KEYS = {
  listen: ["`127.0.0.1:7537`", "`host:port`. Port 0 takes any that is free."],
  token: ["none", "At least 16 characters, which each request must then bring. Required on any address but loopback."],
  tokenFile: FROM_FILE,
} as const satisfies Keys;
