import type { MetastoreConfig } from "../config/config.ts";
import { string } from "../thrift/descriptors.ts";
import { method } from "../thrift/messages.ts";
import { getIdentity } from "./client/calls.ts";
import { isUnknownMethod } from "./client/failures.ts";
import { Pool } from "./client/pool.ts";

const getVersion = method("getVersion", {}, string, []);

export interface ServerVersion {
  generation: number;
  /** As exact as the server lets it be known. */
  name: string;
}

/** Before 4, what a server calls its version is not Hive's, so the generation is told by a method that 3 added. */
export async function serverVersion(config: MetastoreConfig, label: string): Promise<ServerVersion> {
  const pool = new Pool(config, label);
  const unlessUnknown = (error: unknown): undefined => {
    if (isUnknownMethod(error)) return undefined;
    throw error;
  };
  try {
    const [name = ""] = /^\d+\.[\w.-]{1,40}/.exec((await pool.read(getVersion, {}).catch(unlessUnknown)) ?? "") ?? [];
    const major = Number.parseInt(name, 10);
    if (major >= 4) return { generation: major, name };
    const generation = (await pool.read(getIdentity, {}).catch(unlessUnknown)) === undefined ? 2 : 3;
    return { generation, name: `${generation}.x` };
  } finally {
    pool.close();
  }
}
