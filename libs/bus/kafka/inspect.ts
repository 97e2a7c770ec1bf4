import kafkajs from "kafkajs";
import { findCause } from "./errors.ts";
import { KafkaLink } from "./link.ts";
import type { KafkaContext, KafkaSession } from "./session.ts";
import { TOPICS, type Topic } from "./topics.ts";

const PATIENCE_MS = 2000;

export interface TopicFacts {
  partitions: number;
  /** Of the partition that has the fewest. */
  replicas: number;
  /** Undefined if Skep may not see them. */
  settings: Map<string, string> | undefined;
}

export interface KafkaFacts {
  brokers: number;
  /** Those that exist. */
  topics: Map<Topic, TopicFacts>;
}

/** kafkajs's brokers have this method, and its types leave it out. */
interface DescribesConfigs {
  describeConfigs(query: { resources: { type: number; name: string }[] }): Promise<kafkajs.DescribeConfigResponse>;
}

/** Unlike `connectKafka`, it makes no topic. */
export function inspectKafka(context: KafkaContext, signal: AbortSignal): Promise<KafkaFacts> {
  return new KafkaLink(context, [], signal).call(PATIENCE_MS, async (session) => {
    const topics = new Map<Topic, TopicFacts>();
    for (const topic of TOPICS) {
      const facts = await session.request(() => inspectTopic(session, topic));
      if (facts) topics.set(topic, facts);
    }
    await session.request(() => session.cluster.refreshMetadata());
    return { brokers: session.cluster.getNodeIds().length, topics };
  });
}

async function inspectTopic(session: KafkaSession, topic: Topic): Promise<TopicFacts | undefined> {
  const { cluster } = session;
  const name = session.nameOf(topic);
  try {
    await cluster.addTargetTopic(name);
  } catch (error) {
    if (findCause(error, "UNKNOWN_TOPIC_OR_PARTITION")) return undefined;
    throw error;
  }
  const partitions = cluster.findTopicPartitionMetadata(name);
  // A leader may advertise an address that cannot be reached from here.
  let broker: unknown;
  for (const leader of new Set(partitions.map((partition) => partition.leader))) {
    broker = await cluster.findBroker({ nodeId: String(leader) });
  }
  const answer = await (broker as DescribesConfigs)
    .describeConfigs({ resources: [{ type: kafkajs.ConfigResourceTypes.TOPIC, name }] })
    .catch((error: unknown) => {
      if (!findCause(error, "TOPIC_AUTHORIZATION_FAILED")) throw error;
    });
  const entries = answer?.resources[0]?.configEntries;
  return {
    partitions: partitions.length,
    replicas: Math.min(...partitions.map(({ replicas }) => replicas.length)),
    settings: entries && new Map(entries.map(({ configName, configValue }) => [configName, configValue])),
  };
}
