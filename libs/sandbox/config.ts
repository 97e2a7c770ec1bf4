import type { S3Info, SandboxInfo } from "./info.ts";

export interface SandboxConfig {
  source: { metastore: string };
  target: { metastore: string };
  kafka: { brokers: string[] };
  redis: { url: string };
  storage?: Record<string, { webhdfs: string; user: string } | Omit<S3Info, "roots">>;
  staging: string;
  policies: { sandbox: { databases: string[]; externalBaseDir: string } };
}

/** The contents of a skep.yaml that replicates every database from the sandbox's source to its target. */
export function sandboxConfig(info: SandboxInfo): SandboxConfig {
  const { hdfs, s3 } = info;
  const storage = {
    ...(hdfs && { [hdfs.uri]: { webhdfs: hdfs.webhdfs, user: hdfs.user } }),
    ...(s3 && bucketEntries(s3)),
  };
  return {
    source: { metastore: info.metastores.source },
    target: { metastore: info.metastores.target },
    kafka: { brokers: [...info.kafkaBrokers] },
    redis: { url: info.redisUrl },
    ...((hdfs || s3) && { storage }),
    staging: `${info.roots.target}/skep/staging`,
    policies: { sandbox: { databases: ["*"], externalBaseDir: `${info.roots.target}/replica` } },
  };
}

function bucketEntries({ roots, ...entry }: S3Info): SandboxConfig["storage"] {
  // Two objects, or the YAML would hold an anchor and an alias.
  return { [roots.source]: { ...entry }, [roots.target]: { ...entry } };
}
