image:
  repository: registry.example.com/skep
existingSecret: skep

config:
  source: { metastore: "thrift://hms-a:9083" }
  target: { metastore: "thrift://hms-b:9083" }
  kafka: { brokers: ["kafka:9092"] }
  redis: { url: "${REDIS_URL}" }
  storage:
    "hdfs://nn-a:8020": { webhdfs: "http://nn-a:9870", user: hive }
    "hdfs://nn-b:8020": { webhdfs: "http://nn-b:9870", user: hive }
  staging: hdfs://nn-b:8020/skep/staging
  policies:
    sales:
      databases: [sales, "mart_*"]
      externalBaseDir: hdfs://nn-b:8020/replica

autoscaling:
  enabled: true
  prometheusAddress: http://prometheus-operated.monitoring:9090
serviceMonitor:
  enabled: true
prometheusRule:
  enabled: true
