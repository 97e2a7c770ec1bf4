import * as disk from "node:fs/promises";
import { dirname } from "node:path";
import { getAttribute } from "@napi-rs/xattr";
import { StorageError } from "../../support/errors/storage-error.ts";
import {
  checkModifiedAt,
  checkRange,
  checkRemove,
  checkRename,
  collectPages,
  pathOf,
  VERSION_ATTRIBUTE,
} from "../requests.ts";
import {
  type Content,
  FILE_SYSTEM_TRAITS,
  type Likeness,
  type Range,
  type SmallCopy,
  type Storage,
  type Traits,
  type WriteOptions,
} from "../storage.ts";
import { attributes, setAttributes } from "./attributes.ts";
import { syncDirectory, withParents } from "./directories.ts";
import { localFault, onDisk } from "./faults.ts";
import { FOR_READING, flagsFor, inSeconds } from "./files.ts";
import { listInPages, status } from "./listing.ts";
import type { Listed } from "./small-copies.ts";
import { inThread } from "./threads.ts";

const READ_CHUNK_BYTES = 1024 * 1024;
/** Up to this length, a file is read or written in one call to a worker thread. */
const WHOLE_BYTES = 256 * 1024;

const TRAITS: Traits = {
  ...FILE_SYSTEM_TRAITS,
  hasLinks: true,
  hasChecksums: false,
  assembles: false,
};

/** `file://` URIs. Modes follow the umask and default ACLs, as they do for Hive. */
export const localStorage: Storage = {
  traitsOf: () => TRAITS,
  status,
  list: (uri, limit) => collectPages(uri, listInPages(uri), limit),
  listInPages,
  listBelow: async () => undefined,
  read,
  write,
  rename,
  makeDirectory,
  remove,
  copyWithin: async () => false,
  copyTogether,
  assemble,
  givenTime,
  givenVersion: async (uri) => (await getAttribute(pathOf(uri), VERSION_ATTRIBUTE))?.toString(),
  checksum: noneKept,
  layout: noneKept,
  // A status has them unless there is an ACL.
  attributes: async (uri) => (await status(uri))?.attributes ?? attributes(uri),
  setAttributes,
  setModifiedAt,
  abortUploads: async () => 0,
  close: async () => {},
};

async function setModifiedAt(uri: string, modifiedAt: number, version?: string): Promise<void> {
  checkModifiedAt(uri, modifiedAt);
  const path = pathOf(uri);
  if (version) await inThread("keepVersion", path, version);
  await onDisk(`set the time of ${uri}`, "use", () => disk.lutimes(path, new Date(), inSeconds(modifiedAt)));
}

async function* read(
  uri: string,
  signal?: AbortSignal,
  range?: Range,
  reusesBuffer = false,
): AsyncIterable<Uint8Array> {
  checkRange(uri, range);
  const path = pathOf(uri);
  const action = `read ${uri}`;
  signal?.throwIfAborted();
  if (range && range.length <= WHOLE_BYTES) {
    const bytes = await onDisk(action, "use", () => inThread("readWhole", path, range));
    if (bytes.length > 0) yield bytes;
    return;
  }
  const file = await onDisk(action, "use", () => disk.open(path, FOR_READING));
  try {
    const opened = await onDisk(action, "use", () => file.stat());
    if (!opened.isFile()) throw localFault("invalid", action, "it is not a plain file");
    const end = range ? Math.min(opened.size, range.offset + range.length) : opened.size;
    let buffer: Buffer | undefined;
    for (let position = range?.offset ?? 0; position < end; ) {
      signal?.throwIfAborted();
      const length = Math.min(end - position, READ_CHUNK_BYTES);
      const chunk = buffer ?? Buffer.allocUnsafe(length);
      if (reusesBuffer) buffer = chunk;
      const { bytesRead } = await onDisk(action, "use", () => file.read(chunk, 0, length, position));
      if (bytesRead === 0) throw localFault("invalid", action, "it was cut short while it was being read");
      position += bytesRead;
      yield chunk.subarray(0, bytesRead);
    }
  } finally {
    await onDisk(action, "use", () => file.close());
  }
}

async function write(uri: string, content: Content, options: WriteOptions = {}): Promise<void> {
  const { modifiedAt, version, isExclusive, signal } = options;
  const path = pathOf(uri);
  checkModifiedAt(uri, modifiedAt);
  signal?.throwIfAborted();
  const attempt = <Result>(calls: () => Promise<Result>): Promise<Result> => onDisk(`write ${uri}`, "make", calls);
  if (content instanceof Uint8Array && content.length <= WHOLE_BYTES) {
    // A view would take all of its buffer along.
    const bytes = content.length === content.buffer.byteLength ? content : new Uint8Array(content);
    return attempt(() => inThread("writeWhole", path, bytes, { modifiedAt, version, isExclusive }));
  }
  const file = await attempt(() => withParents(path, () => disk.open(path, flagsFor(isExclusive))));
  try {
    for await (const chunk of content instanceof Uint8Array ? [content] : content) {
      signal?.throwIfAborted();
      // Unlike write, writeFile goes on until the whole chunk is taken.
      await attempt(() => file.writeFile(chunk));
    }
    signal?.throwIfAborted();
    if (version) await inThread("keepVersion", path, version);
    await attempt(async () => {
      if (modifiedAt !== undefined) await file.utimes(new Date(), inSeconds(modifiedAt));
      await Promise.all([file.sync(), syncDirectory(dirname(path))]);
    });
  } catch (error) {
    // The first failure is the one to report.
    await file.close().catch(() => {});
    throw error;
  }
  await attempt(() => file.close());
}

function copyTogether(copies: SmallCopy[], likeness: Likeness): Promise<boolean[]> {
  const listed = copies.map(
    ({ from, to, length, modifiedAt, fileId = "" }): Listed => [pathOf(from), pathOf(to), length, modifiedAt, fileId],
  );
  // As text, which crosses between threads several times as fast.
  return onDisk("copy some files", "make", () => inThread("copyTogether", JSON.stringify(listed), likeness));
}

async function rename(from: string, to: string, known?: { length: number }): Promise<void> {
  checkRename(from, to);
  const [fromPath, toPath] = [pathOf(from), pathOf(to)];
  await onDisk(`move ${from} to ${to}`, "make", () => inThread("rename", fromPath, toPath, known !== undefined));
}

async function makeDirectory(uri: string, mode?: "private" | "usual"): Promise<void> {
  const path = pathOf(uri);
  await onDisk(`make the directory ${uri}`, "make", async () => {
    try {
      await withParents(path, () => disk.mkdir(path, mode === "usual" ? 0o777 : 0o700));
    } catch (error) {
      if ((await status(uri))?.kind === "directory") return;
      throw error;
    }
    await syncDirectory(dirname(path));
  });
}

async function remove(uri: string): Promise<void> {
  checkRemove(uri);
  const path = pathOf(uri);
  await onDisk(`remove ${uri}`, "use", async () => {
    if (!(await inThread("lookUp", path, [""]))[0]) return;
    await disk.rm(path, { recursive: true, force: true });
    await syncDirectory(dirname(path));
  });
}

async function assemble(_pieces: string[], to: string): Promise<void> {
  throw new StorageError("invalid", `Cannot assemble ${to}: a local disk cannot join files.`, "Write it in one piece.");
}

async function givenTime(uri: string): Promise<number | undefined> {
  const found = await status(uri);
  return found?.kind === "file" ? found.modifiedAt : undefined;
}

async function noneKept(uri: string): Promise<undefined> {
  if (!(await status(uri))) throw localFault("missing", `look up ${uri}`, "nothing is there");
}
