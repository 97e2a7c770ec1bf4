import * as z from "zod";
import type { HdfsConfig } from "../../../config/storage-config.ts";
import { StorageError } from "../../../support/errors/storage-error.ts";
import { pathOf } from "../../requests.ts";
import { HdfsError } from "../faults.ts";
import type { HdfsProtocol, Modes } from "../protocol.ts";
import { blocksOf } from "./blocks.ts";
import { DEFAULT_LIMITS, WebHdfsClient, type WebHdfsLimits } from "./client.ts";
import { childrenOf } from "./listing.ts";
import type { Operation } from "./operations.ts";
import { BOOLEAN_ANSWER, EMPTY_ANSWER, get, put, STATUS_ANSWER } from "./operations.ts";
import { readFile } from "./read.ts";

const ACL_ANSWER = z.object({ AclStatus: z.object({ entries: z.array(z.string()) }) });
const XATTRS_ANSWER = z.object({ XAttrs: z.array(z.object({ name: z.string(), value: z.string().nullish() })) });
const CHECKSUM_ANSWER = z.object({ FileChecksum: z.object({ algorithm: z.string(), bytes: z.string() }) });
/** The sources go in the URL, and proxies commonly take 8 KiB of that. */
const LONGEST_SOURCES = 6000;

const modesOf = ({ masked, unmasked }: Modes): Operation["query"] => ({
  permission: masked.toString(8),
  unmaskedpermission: unmasked.toString(8),
});

/** One HDFS, through its NameNodes' HTTP addresses. */
export function openWebHdfs(fileSystem: string, config: HdfsConfig, limits: Partial<WebHdfsLimits> = {}): HdfsProtocol {
  const client = new WebHdfsClient(fileSystem, config, { ...DEFAULT_LIMITS, ...limits });
  const change = (action: string, uri: string, query: Operation["query"], signal?: AbortSignal): Promise<undefined> =>
    client.ask({ ...put(action, uri, query), signal }, EMPTY_ANSWER);

  return {
    checksPackets: () => false,
    status: async (action, uri) =>
      (await client.ask(get(action, uri, { op: "GETFILESTATUS" }), STATUS_ANSWER)).FileStatus,
    children: (action, uri) => childrenOf(client, action, uri),
    read: (action, uri, signal, range) => readFile(client, action, uri, signal, range),

    create(action, uri, content, { modes, blockSize, isExclusive, needsParent, signal }) {
      const query = {
        op: "CREATE",
        overwrite: String(!isExclusive),
        ...modesOf(modes),
        ...(needsParent && { createparent: "false" }),
        ...(blockSize ? { blocksize: String(blockSize) } : {}),
      };
      return client.upload({ ...put(action, uri, query), signal }, content);
    },

    async move(action, from, to, overwrites) {
      // Without `renameoptions`, HDFS would move the source into a directory that is in the way, and call it done.
      const query = { op: "RENAME", destination: pathOf(to), renameoptions: overwrites ? "OVERWRITE" : "NONE" };
      const answer = await client.ask(put(action, from, query), BOOLEAN_ANSWER.optional());
      if (answer === undefined) return;
      // Only that older kind of rename answers with a boolean, and then even true does not say where the source went.
      throw new StorageError(
        "invalid",
        `Cannot ${action}: the server ignored renameoptions, as HttpFS does, and answered ${answer.boolean}.`,
        "Set webhdfs, under storage, to the NameNode's own HTTP address.",
      );
    },

    makeDirectories: async (action, uri, modes) =>
      (await client.ask(put(action, uri, { op: "MKDIRS", ...modesOf(modes) }), BOOLEAN_ANSWER)).boolean,

    async remove(action, uri) {
      const query = { op: "DELETE", recursive: "true" };
      return (await client.ask({ action, method: "DELETE", path: pathOf(uri), query }, BOOLEAN_ANSWER)).boolean;
    },

    async concatenate(action, uri, sources) {
      const atATime = Math.max(1, Math.floor(LONGEST_SOURCES / encodeURIComponent(`${pathOf(uri)},`).length));
      for (let start = 0; start < sources.length; start += atATime) {
        const query = {
          op: "CONCAT",
          sources: sources
            .slice(start, start + atATime)
            .map(pathOf)
            .join(","),
        };
        await client.ask({ action, method: "POST", path: pathOf(uri), query }, EMPTY_ANSWER);
      }
    },

    setTime: (action, uri, modifiedAt, signal) =>
      change(action, uri, { op: "SETTIMES", modificationtime: String(modifiedAt) }, signal),

    async extendedAttribute(action, uri, name) {
      // All of them, since asking for one that is not there is an error.
      const { XAttrs: all } = await client.ask(get(action, uri, { op: "GETXATTRS", encoding: "hex" }), XATTRS_ANSWER);
      const value = all.find((one) => one.name === name)?.value;
      return value ? Buffer.from(value.slice("0x".length), "hex").toString() : undefined;
    },

    setExtendedAttribute(action, uri, name, text) {
      const value = `0x${Buffer.from(text).toString("hex")}`;
      return change(action, uri, { op: "SETXATTR", "xattr.name": name, "xattr.value": value, flag: "CREATE,REPLACE" });
    },

    setOwner: (action, uri, { owner, group }) =>
      change(action, uri, { op: "SETOWNER", ...(owner && { owner }), group }),
    setMode: (action, uri, mode) => change(action, uri, { op: "SETPERMISSION", permission: mode.toString(8) }),
    acl: async (action, uri) =>
      (await client.ask(get(action, uri, { op: "GETACLSTATUS" }), ACL_ANSWER)).AclStatus.entries,
    setAcl: (action, uri, entries) => change(action, uri, { op: "SETACL", aclspec: entries.join(",") }),
    removeAcl: (action, uri, which) => change(action, uri, { op: which === "all" ? "REMOVEACL" : "REMOVEDEFAULTACL" }),
    blocks: (action, uri) => blocksOf(client, action, uri),

    async checksum(action, uri) {
      const answer = await client
        .askDataNode(get(action, uri, { op: "GETFILECHECKSUM" }), CHECKSUM_ANSWER)
        .catch((error: unknown) => {
          // The DataNode fails as it tries to send the checksum that the file does not have.
          if (!(error instanceof HdfsError) || error.exception !== "NullPointerException") throw error;
        });
      return answer ? { algorithm: answer.FileChecksum.algorithm, value: answer.FileChecksum.bytes } : undefined;
    },

    checkAccess: (action, uri, rights) =>
      client.ask(get(action, uri, { op: "CHECKACCESS", fsaction: rights }), EMPTY_ANSWER),

    // A directory has no checksum, but it is a DataNode that says so. That needs no file.
    async reachDataNode(action) {
      try {
        await client.askDataNode(get(action, `${fileSystem}/`, { op: "GETFILECHECKSUM" }), z.unknown());
      } catch (error) {
        if (!(error instanceof HdfsError) || error.fault === "unavailable") throw error;
      }
    },

    close: () => client.close(),
  };
}
