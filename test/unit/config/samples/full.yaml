# Every kind of key.
kafka:
  brokers: ["k1:9093", "k2:9093"]
  replicationFactor: 3
  tls:
    caFile: /etc/skep/ca.pem
  auth: scram-sha-512
  user: skep
  passwordFile: /etc/skep/kafka.password
redis:
  url: rediss://mymaster/2
  user: skep
  password: "p#ss: 007"
  sentinels:
    - s1:26379
    - s2:26379
kerberos:
  principal: skep@EXAMPLE.ORG
  keytab: /etc/skep/skep.keytab
source:
  metastore: thrift://hms-a:9083
  auth: kerberos
  protection: privacy
  timeout: 45s
  compact: true
target:
  metastore: https://hms-b:9083/metastore
  auth: jwt
  tokenFile: /etc/skep/jwt
  connections: 16
namespace: dr-2
storage:
  "hdfs://pair":
    webhdfs: ["https://nn1:9871", "https://nn2:9871"]
    auth: kerberos
  "s3a://lake":
    region: eu-west-1
    pathStyle: false
    accessKeyId: skep
    secretAccessKeyFile: /etc/skep/s3.key
staging: hdfs://pair/skep/staging
keptCycles: 2000
bandwidth: 1.5GB/s
pieceSize: 64MiB
verifyChecksums: false
http:
  listen: 0.0.0.0:7537
  tokenFile: /etc/skep/http.token
policies:
  sales:
    databases: [sales, "mart_*"]
    externalBaseDir: s3a://lake/replica
    exclude: ".*_tmp"
    rename:
      sales: sales_dr
    schedule: "30 2 * * 1-5"
    timeZone: Europe/Paris
    brake: 12.5%
    hive.repl.bootstrap.dump.open.txn.timeout: 2
    verify:
      schedule: 1d
      checksums: true
    autoRecover: false
