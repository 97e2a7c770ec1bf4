import { existsSync } from "node:fs";
import type { TestProject } from "vitest/node";
import { readSandbox, type SandboxInfo, type SandboxOptions, startSandbox } from "../../libs/sandbox/sandbox.ts";
import type {} from "./sandbox.ts";

const DOCKER_SOCKET = "/var/run/docker.sock";
const KAFKA_IMAGE = "confluentinc/cp-kafka:7.9.1";
const KAFKA_CLIENT_PORT = 9093;
const REDIS_IMAGE = "redis:7.4-alpine";

type Stop = () => Promise<unknown>;

interface Servers {
  info: SandboxInfo;
  stop(): Promise<void>;
}

/** Each project loads this file anew, and all must have the same sandbox. */
const shared = globalThis as { skepServers?: Promise<Servers> };

/** Gives the tests their servers. One that cannot be started fails the run: no test is skipped for want of it. */
export default async function setup(project: TestProject): Promise<() => Promise<void>> {
  // Every test gives the AWS SDK its keys. Should one forget, the SDK must not ask the machine for its role.
  process.env.AWS_EC2_METADATA_DISABLED = "true";
  shared.skepServers ??= startServers();
  const { info, stop } = await shared.skepServers;
  project.provide("sandbox", info);
  return stop;
}

async function startServers(): Promise<Servers> {
  const stops: Stop[] = [];
  const teardown = async (): Promise<void> => {
    for (const stop of stops.splice(0).reverse()) await stop();
  };
  if (process.env.SKEP_SANDBOX_DIR) return { info: await readSandbox(process.env.SKEP_SANDBOX_DIR), stop: teardown };
  try {
    const containers = process.env.DOCKER_HOST || existsSync(DOCKER_SOCKET) ? await startContainers(stops) : {};
    const { info, stop } = await startSandbox({
      ...containers,
      hdfs: true,
      postgres: true,
      s3: true,
      spark: true,
      onProgress: (line) => process.stderr.write(`sandbox: ${line}\n`),
    });
    stops.push(stop);
    return { info, stop: teardown };
  } catch (error) {
    await teardown();
    throw error;
  }
}

async function startContainers(stops: Stop[]): Promise<Pick<SandboxOptions, "kafkaBrokers" | "redisUrl">> {
  const { KafkaContainer } = await import("@testcontainers/kafka");
  const { RedisContainer } = await import("@testcontainers/redis");
  const redis = await new RedisContainer(REDIS_IMAGE).start();
  stops.push(() => redis.stop());
  const kafka = await new KafkaContainer(KAFKA_IMAGE)
    .withKraft()
    .withEnvironment({ KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false" })
    .start();
  stops.push(() => kafka.stop());
  return {
    kafkaBrokers: [`${kafka.getHost()}:${kafka.getMappedPort(KAFKA_CLIENT_PORT)}`],
    redisUrl: redis.getConnectionUrl(),
  };
}
