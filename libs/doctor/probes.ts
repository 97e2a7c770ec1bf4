import { access, constants } from "node:fs/promises";
import { connectMetastore } from "../catalog/hive/client/thrift-metastore.ts";
import { discoverMetastores } from "../catalog/hive/discovery.ts";
import { type ServerVersion, serverVersion } from "../catalog/hive/server-version.ts";
import type { Metastore } from "../catalog/metastore.ts";
import type { Config } from "../config/config.ts";
import { openHdfs } from "../storage/hdfs/open-hdfs.ts";
import type { HdfsProtocol } from "../storage/hdfs/protocol.ts";
import { Mounts } from "../storage/mounts.ts";
import { StorageError } from "../support/errors/storage-error.ts";
import { parseUri } from "../support/uri.ts";
import type { Probes, Rights } from "./setup.ts";

/** No source is too new for it. */
const GLUE_VERSION: ServerVersion = { hiveVersion: 4, name: "4", product: "AWS Glue" };

const LOCAL_MODES: Record<Rights, number> = {
  "r-x": constants.R_OK | constants.X_OK,
  rwx: constants.R_OK | constants.W_OK | constants.X_OK,
  "-wx": constants.W_OK | constants.X_OK,
};

async function accessLocally(uri: string, rights: Rights): Promise<void> {
  await access(parseUri(uri).path, LOCAL_MODES[rights]).catch(({ code }: NodeJS.ErrnoException) => {
    throw new StorageError(
      code === "ENOENT" ? "missing" : "denied",
      `This user lacks ${rights} on ${uri} (${code}).`,
      "Run Skep as Hive's user, or give this user access.",
    );
  });
}

export function openProbes(config: Config): Probes & { close(): Promise<void> } {
  const metastores: Metastore[] = [];
  const mounts = new Mounts(config.storage);
  const clients = new Map<string, HdfsProtocol>();
  const webClients = new Map<string, HdfsProtocol>();
  for (const [fileSystem, entry] of config.storage) {
    if (!("webhdfs" in entry)) continue;
    clients.set(fileSystem, openHdfs(fileSystem, entry));
    if (entry.webhdfs.length > 0) webClients.set(fileSystem, openHdfs(fileSystem, { ...entry, rpc: undefined }));
  }

  function clientOf(uri: string, among = clients): HdfsProtocol {
    const client = among.get(parseUri(uri).fileSystem.toLowerCase());
    if (!client) throw new RangeError(`${uri} is on no configured HDFS.`);
    return client;
  }

  return {
    version: async (side) => (config[side].glue ? GLUE_VERSION : serverVersion(config[side], `${side}.metastore`)),

    async registered(side) {
      const { zooKeeper, timeoutMs } = config[side];
      return zooKeeper ? discoverMetastores(zooKeeper, `${side}.metastore`, timeoutMs) : [];
    },

    metastoreAt(side, uri) {
      const metastore = connectMetastore({ ...config[side], uris: [uri], zooKeeper: undefined }, `${side}.metastore`);
      metastores.push(metastore);
      return metastore;
    },

    async access(given, rights) {
      const uri = mounts.resolve(given);
      if (parseUri(uri).fileSystem === "file://") return accessLocally(uri, rights);
      await clientOf(uri).checkAccess(`use ${uri}`, uri, rights);
    },

    reachDataNode: async (fileSystem) => clientOf(fileSystem).reachDataNode(`reach a DataNode of ${fileSystem}`),

    async reachWebHdfs(fileSystem) {
      await clientOf(fileSystem, webClients).status(`reach ${fileSystem} over WebHDFS`, `${fileSystem}/`);
    },

    async close() {
      await Promise.allSettled(
        [...metastores, ...clients.values(), ...webClients.values()].map((client) => client.close()),
      );
    },
  };
}
