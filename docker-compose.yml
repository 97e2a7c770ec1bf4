# Skep's four services and its dashboard, with one Kafka and one Redis, for warehouses that you already have. See deploy/README.md.
name: skep

x-skep: &skep
  build:
    context: .
    dockerfile: deploy/Dockerfile
  environment:
    SKEP_TOKEN: ${SKEP_TOKEN:?make one with `openssl rand -hex 16`, and put it in .env}
  volumes:
    - type: bind
      source: ${SKEP_CONFIG:-./skep.yaml}
      target: /etc/skep/skep.yaml
      read_only: true
      bind:
        # Otherwise a missing file is made as a directory.
        create_host_path: false
  depends_on:
    kafka: { condition: service_healthy }
    redis: { condition: service_healthy }
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  init: true
  restart: unless-stopped
  stop_grace_period: 30s

services:
  tailer:
    <<: *skep
    command: [run, tailer]

  dump-writer:
    <<: *skep
    command: [run, dump-writer]

  load-applier:
    <<: *skep
    command: [run, load-applier]

  external-table-copier:
    <<: *skep
    command: [run, external-table-copier]
    deploy:
      replicas: ${SKEP_COPIERS:-2}

  dashboard:
    <<: *skep
    command: [dashboard]
    ports:
      - "127.0.0.1:${SKEP_PORT:-7537}:7537"

  # Neither Kafka nor Redis asks for a password here, so no port is published.
  kafka:
    image: apache/kafka:3.9.1
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_LISTENERS: PLAINTEXT://:9092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
    volumes:
      - kafka:/var/lib/kafka/data
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-broker-api-versions.sh, --bootstrap-server, "localhost:9092"]
      interval: 30s
      timeout: 20s
      start_period: 1m
    restart: unless-stopped

  redis:
    image: redis:7.4-alpine
    # Redis holds watermarks and leases, not a cache: a key that is evicted is state that is lost.
    command: [redis-server, --appendonly, "yes", --maxmemory-policy, noeviction]
    volumes:
      - redis:/data
    healthcheck:
      # While it loads its file, Redis answers with an error.
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]
      interval: 5s
      start_period: 1m
    restart: unless-stopped

volumes:
  kafka:
  redis:
