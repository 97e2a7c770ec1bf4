import kafkajs, { type Cluster, type ISocketFactory, type Kafka, type LogEntry } from "kafkajs";
import RequestQueue from "kafkajs/src/network/requestQueue/index.js";
import secondCreation from "kafkajs/src/protocol/requests/createTopics/v2/response.js";
import thirdCreation from "kafkajs/src/protocol/requests/createTopics/v3/response.js";
import type { KafkaConfig } from "../../config/kafka-config.ts";
import type { Log } from "../../support/log.ts";
import { saslOptions } from "./login/sasl.ts";

/** For this long before a login ends, kafkajs logs in again at every request, and a broker allows one a second. */
const LOGIN_AHEAD_MS = 1000;

/** kafkajs 2.2.4 re-arms a 1 ms timer on every connection for ever, even with no request waiting for it. */
function stopIdleTimer(): void {
  const { prototype } = RequestQueue;
  const schedule = prototype.scheduleCheckPendingRequests;
  prototype.scheduleCheckPendingRequests = function (this: RequestQueue): void {
    if (this.pending.length > 0) schedule.call(this);
  };
}

/** kafkajs drops what the broker says of a topic that it will not make, and only that tells a service's rule. */
function keepCreationReasons(): void {
  for (const response of [secondCreation, thirdCreation]) {
    const { parse } = response;
    response.parse = (answer) =>
      parse(answer).catch((error: { errors?: (Error & { topic: string })[] }) => {
        for (const one of error.errors ?? []) {
          one.message = answer.topicErrors.find(({ topic }) => topic === one.topic)?.errorMessage || one.message;
        }
        throw error;
      });
  }
}

stopIdleTimer();
keepCreationReasons();

/** A client that never retries and keeps no timers: KafkaSession sets the deadlines, and KafkaLink tries again. */
export function createClient(
  seed: string,
  socketFactory: ISocketFactory,
  timeoutMs: number,
  log: Log,
  sasl?: KafkaConfig["sasl"],
): Kafka {
  const write = ({ level, log: { message, error, broker } }: LogEntry): void => {
    // What kafkajs logs as an error it also throws, and many of those, such as a rebalance, are routine.
    log[level === kafkajs.logLevel.WARN ? "warn" : "debug"]({ broker, error }, `kafkajs: ${message}`);
  };
  return new kafkajs.Kafka({
    clientId: "skep",
    // kafkajs cuts an address at its first colon, so those of IPv6 travel as underscores between the brackets.
    brokers: [seed.replace(/^\[.*\]/, (host) => host.replaceAll(":", "_"))],
    socketFactory: (address) =>
      socketFactory({ ...address, host: address.host.replace(/^\[(.*)\]$/, (_, host) => host.replaceAll("_", ":")) }),
    sasl: sasl && saslOptions(sasl),
    connectionTimeout: timeoutMs,
    reauthenticationThreshold: LOGIN_AHEAD_MS,
    enforceRequestTimeout: false,
    retry: { retries: 0 },
    logLevel: kafkajs.logLevel.WARN,
    logCreator: () => write,
  });
}

/**
 * The layer of kafkajs that sends single requests. Its consumer cannot read without a group, interrupt a fetch or
 * send heartbeats while it waits, so Skep works below it. A consumer shows that layer to its partition assigners;
 * this one is never started.
 */
export function clusterOf(client: Kafka): Cluster {
  let found: Cluster | undefined;
  client.consumer({
    groupId: "unused",
    allowAutoTopicCreation: false,
    partitionAssigners: [
      (options) => {
        found = options.cluster;
        return kafkajs.PartitionAssigners.roundRobin(options);
      },
    ],
  });
  if (!found) throw new Error("This version of kafkajs does not pass its cluster to partition assigners.");
  return found;
}
