// A file's blocks, and its checksum, which depends on them.
import { createHash } from "node:crypto";
import { StorageError } from "../../support/errors/storage-error.ts";
import type { Block, Checksum, Layout } from "../storage.ts";
import type { HdfsProtocol, HdfsStatus } from "./protocol.ts";

/** The name of a checksum over one block, whatever the block size. */
const ONE_BLOCK = "MD5-of-0MD5-";

export async function layoutOf(hdfs: HdfsProtocol, uri: string): Promise<Layout> {
  const action = `find the blocks of ${uri}`;
  const { blockSize = 0, length } = await storedFile(hdfs, action, uri);
  return { blockSize, blocks: length === 0 ? [] : await hdfs.blocks(action, uri) };
}

export async function checksumOf(hdfs: HdfsProtocol, uri: string, isQuick: boolean): Promise<Checksum | undefined> {
  const action = `get the checksum of ${uri}`;
  if (isQuick) return hdfs.checksum(action, uri);
  const { encBit, ecPolicy } = await storedFile(hdfs, action, uri);
  // It would be that of the cipher text, and each file has its own key.
  if (encBit) return undefined;
  const checksum = await hdfs.checksum(action, uri);
  if (checksum === undefined || checksum.algorithm.startsWith("COMPOSITE-")) return checksum;
  const { algorithm, value } = checksum;
  // An MD5 of each block's MD5 depends on striping and on where every block ends. Its name tells only the first's end.
  const cuts = algorithm.startsWith(ONE_BLOCK) ? undefined : unevenCuts(await hdfs.blocks(action, uri));
  return { algorithm: [algorithm, ecPolicy, cuts].filter(Boolean).join(" "), value };
}

/** CONCAT and appending can leave short blocks in the middle of a file. */
function unevenCuts(blocks: Block[]): string | undefined {
  const lengths = blocks.map(({ length }) => length);
  const [first = 0] = lengths;
  if (lengths.every((length, index) => (index === lengths.length - 1 ? length <= first : length === first))) {
    return undefined;
  }
  return `uneven-${createHash("sha256").update(lengths.join()).digest("hex").slice(0, 16)}`;
}

async function storedFile(hdfs: HdfsProtocol, action: string, uri: string): Promise<HdfsStatus> {
  const file = await hdfs.status(action, uri);
  if (file.type === "FILE") return file;
  throw new StorageError("invalid", `Cannot ${action}: it is not a file.`, "Check the location.");
}
