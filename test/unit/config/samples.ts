import type { Config } from "../../../libs/config/config.ts";
import { parseConfig } from "../../../libs/config/load-config.ts";

export const BASE = "hdfs://target/replica";

/** A small config with these keys added, at the top and in its one policy, "main". */
export function sampleConfig(top: object = {}, policy: object = {}): Config {
  const settings = {
    source: { metastore: "thrift://source:9083" },
    target: { metastore: "thrift://target:9083" },
    kafka: { brokers: ["kafka:9092"] },
    redis: { url: "redis://redis" },
    storage: { "hdfs://source": { webhdfs: "http://source:9870" }, "hdfs://target": { webhdfs: "http://target:9870" } },
    staging: "hdfs://target/staging",
    policies: { main: { databases: ["shop"], externalBaseDir: BASE, ...policy } },
    ...top,
  };
  return parseConfig(settings, "the test", {});
}
