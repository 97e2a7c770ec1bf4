import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import { forBothSides, type S3Info, SIDES } from "../info.ts";
import { freePort, LOOPBACK } from "../ports.ts";
import { withoutVariables } from "../supervisor.ts";
import type { Context } from "./context.ts";
import type { Settings } from "./jvm.ts";

const REGION = "us-east-1";
/** No secret: like every server of the sandbox, it is open to any local user. */
const KEYS = { accessKeyId: "skep-sandbox", secretAccessKey: "skep-sandbox-key" };
const PROBE_TIMEOUT_MS = 2000;

/** Starts MinIO with a bucket for each side. */
export async function startMinio({ directory, supervisor }: Context, program: string): Promise<S3Info> {
  const home = directory.homeOf("minio");
  // MinIO takes each directory that it finds for a bucket.
  for (const side of SIDES) await mkdir(join(home, "data", side), { recursive: true });
  const address = `${LOOPBACK}:${await freePort()}`;
  const endpoint = `http://${address}`;
  await supervisor.serve(
    {
      name: "minio",
      argv: [program, "server", "--address", address, "--certs-dir", join(home, "certificates"), join(home, "data")],
      cwd: home,
      env: {
        ...withoutVariables("MINIO_"),
        MINIO_ROOT_USER: KEYS.accessKeyId,
        MINIO_ROOT_PASSWORD: KEYS.secretAccessKey,
        MINIO_UPDATE: "off",
        MINIO_BROWSER: "off",
        // It keeps deleted objects for five minutes, which can fill a directory that is in memory.
        MINIO_API_DELETE_CLEANUP_INTERVAL: "5s",
      },
    },
    () => isReady(endpoint),
  );
  return { endpoint, region: REGION, ...KEYS, roots: forBothSides((side) => `s3a://${side}`) };
}

/** What Hadoop needs in order to reach both buckets. `home` is a local directory for temporary files. */
export function s3ClientSettings(s3: S3Info, home: string): Settings {
  return {
    "fs.s3.impl": "org.apache.hadoop.fs.s3a.S3AFileSystem",
    "fs.s3a.endpoint": s3.endpoint,
    "fs.s3a.endpoint.region": s3.region,
    "fs.s3a.path.style.access": true,
    "fs.s3a.connection.ssl.enabled": false,
    "fs.s3a.aws.credentials.provider": "org.apache.hadoop.fs.s3a.SimpleAWSCredentialsProvider",
    "fs.s3a.buffer.dir": join(home, "s3a"),
    // The default stream reads ahead on many threads, which small files do not repay.
    "fs.s3a.input.stream.type": "classic",
    // For each bucket, because Hive hides the general keys from its jobs.
    ...Object.fromEntries(
      SIDES.flatMap((bucket) => [
        [`fs.s3a.bucket.${bucket}.access.key`, s3.accessKeyId],
        [`fs.s3a.bucket.${bucket}.secret.key`, s3.secretAccessKey],
      ]),
    ),
  };
}

/** It listens some time before it can serve. */
function isReady(endpoint: string): Promise<boolean> {
  const probe = { method: "HEAD", signal: AbortSignal.timeout(PROBE_TIMEOUT_MS) };
  return fetch(`${endpoint}/minio/health/cluster`, probe).then(
    (response) => response.ok,
    () => false,
  );
}
