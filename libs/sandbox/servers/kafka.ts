import { randomBytes } from "node:crypto";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { freePort, isListening, LOOPBACK } from "../ports.ts";
import type { Command } from "../supervisor.ts";
import type { JavaRuntime } from "../tools/jars.ts";
import type { Context } from "./context.ts";
import { asProperties, javaCommand, type Settings } from "./jvm.ts";

/** What a broker has beyond the sandbox's own. */
export interface KafkaExtras {
  /** Each as `NAME://host:port`. */
  listeners?: string[];
  settings?: Settings;
  formatOptions?: string[];
}

/** Starts one node that is both broker and controller, and returns the list of brokers. */
export async function startKafka(
  { directory, supervisor }: Context,
  runtime: JavaRuntime,
  { listeners = [], settings: extraSettings, formatOptions = [] }: KafkaExtras = {},
): Promise<string[]> {
  const home = directory.homeOf("kafka");
  const port = await freePort();
  const broker = `${LOOPBACK}:${port}`;
  const controller = `${LOOPBACK}:${await freePort()}`;
  const settings = join(home, "server.properties");
  await writeFile(
    settings,
    asProperties({
      "node.id": 1,
      "process.roles": "broker,controller",
      listeners: [`PLAINTEXT://${broker}`, `CONTROLLER://${controller}`, ...listeners].join(","),
      "controller.listener.names": "CONTROLLER",
      "controller.quorum.voters": `1@${controller}`,
      "log.dirs": join(home, "data"),
      // As on most production clusters, so that a topic which Skep forgets to create is an error here too.
      "auto.create.topics.enable": false,
      "group.initial.rebalance.delay.ms": 0,
      "offsets.topic.num.partitions": 1,
      "offsets.topic.replication.factor": 1,
      "transaction.state.log.num.partitions": 1,
      "transaction.state.log.replication.factor": 1,
      "transaction.state.log.min.isr": 1,
      "log.cleaner.dedupe.buffer.size": 8 * 2 ** 20,
      // A lone broker that is fenced for a late heartbeat, on a busy machine, has nobody to take over.
      "broker.session.timeout.ms": 120_000,
      ...extraSettings,
    }),
  );

  const command = (name: string, ...main: string[]): Command =>
    javaCommand({ name, runtime, home, heapMegabytes: 512, main });
  const clusterId = `--cluster-id=${randomBytes(16).toString("base64url")}`;
  const format = ["format", clusterId, "--config", settings, ...formatOptions];
  await supervisor.run(command("kafka-format", "kafka.tools.StorageTool", ...format));
  await supervisor.serve(command("kafka", "kafka.Kafka", settings), () => isListening(port));
  return [broker];
}
