source:
  metastore: thrift://hms-a:9083
  user: hive
target:
  metastore: thrift://hms-b:9083
  tls: true
storeDir: /var/lib/skep
staging: file:///srv/staging
http: off
pollEvery: 250ms
policies:
  all:
    databases: "*"
    externalBaseDir: file:///srv/replica
    schedule: 15m
    maxLoadTasks: 5000
