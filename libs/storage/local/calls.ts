// What a worker thread does on the disk. The calls block, since a trip through Node's thread pool costs more than most
// of them do. Only slow syncs go there, so that many files wait for the disk together.

import {
  closeSync,
  fstatSync,
  futimesSync,
  lstatSync,
  opendirSync,
  openSync,
  readSync,
  renameSync,
  writeFileSync,
} from "node:fs";
import { dirname } from "node:path";
import { getAttributeSync, setAttributeSync } from "@napi-rs/xattr";
import { VERSION_ATTRIBUTE } from "../requests.ts";
import type { Range, Status, WriteOptions } from "../storage.ts";
import { ACL_ATTRIBUTES } from "./acl.ts";
import { syncDirectory, withParents } from "./directories.ts";
import { isAbsent } from "./faults.ts";
import { ASCII, FOR_READING, fileIdOf, flagsFor, inSeconds, modifiedAtOf, sync } from "./files.ts";
import { copyTogether } from "./small-copies.ts";

/** A list, since that crosses between threads sooner than an object. `access` is "uid gid mode", or "" if it has an ACL. */
export type Found = [
  kind: Status["kind"] | "other",
  length: number,
  modifiedAt: number,
  fileId: string,
  access: string,
];

const SMALL_DIRECTORY = 200;

type Writing = Pick<WriteOptions, "modifiedAt" | "version" | "isExclusive">;

function refuse(code: string, message: string): never {
  throw Object.assign(new Error(message), { code });
}

function lookUp(path: string): Found | undefined {
  try {
    const stats = lstatSync(path, { bigint: true, throwIfNoEntry: false });
    if (!stats) return undefined;
    const modifiedAt = modifiedAtOf(stats);
    const isFile = stats.isFile();
    if (!isFile && !stats.isDirectory()) return [stats.isSymbolicLink() ? "link" : "other", 0, modifiedAt, "", ""];
    const hasAcl = ACL_ATTRIBUTES.slice(0, isFile ? 1 : 2).some((attribute) => getAttributeSync(path, attribute));
    const access = hasAcl ? "" : `${stats.uid} ${stats.gid} ${stats.mode}`;
    if (!isFile) return ["directory", 0, modifiedAt, "", access];
    return ["file", Number(stats.size), modifiedAt, fileIdOf(stats), access];
  } catch (error) {
    if (isAbsent(error)) return undefined;
    throw error;
  }
}

/** Undefined unless it has few names, all in ASCII, and none of them goes meanwhile. */
function listSmall(path: string): [name: string, found: Found][] | undefined {
  const [directory, names] = [opendirSync(path, { encoding: "latin1" }), [] as string[]];
  try {
    for (let next = directory.readSync(); next !== null; next = directory.readSync())
      if (names.push(next.name) > SMALL_DIRECTORY || !ASCII.test(next.name)) return undefined;
  } finally {
    directory.closeSync();
  }
  const entries = names.map((name): [string, Found | undefined] => [name, lookUp(`${path}/${name}`)]);
  return entries.every((entry): entry is [string, Found] => entry[1] !== undefined) ? entries : undefined;
}

/** Not every file system has extended attributes. */
function keepVersion(path: string, version: string): void {
  try {
    setAttributeSync(path, VERSION_ATTRIBUTE, version);
  } catch {
    // Such a copy is judged by its length and time.
  }
}

function readWhole(path: string, { offset, length }: Range): Uint8Array {
  const file = openSync(path, FOR_READING);
  try {
    const stats = fstatSync(file);
    if (!stats.isFile()) refuse("EINVAL", "it is not a plain file");
    const bytes = new Uint8Array(Math.max(0, Math.min(length, stats.size - offset)));
    for (let done = 0; done < bytes.length; ) {
      const read = readSync(file, bytes, done, bytes.length - done, offset + done);
      done += read || refuse("EINVAL", "it was cut short while it was being read");
    }
    return bytes;
  } finally {
    closeSync(file);
  }
}

async function writeWhole(path: string, bytes: Uint8Array, options: Writing): Promise<void> {
  const { modifiedAt, version, isExclusive } = options;
  const file = await withParents(path, async () => openSync(path, flagsFor(isExclusive)));
  try {
    writeFileSync(file, bytes);
    if (version) keepVersion(path, version);
    if (modifiedAt !== undefined) futimesSync(file, new Date(), inSeconds(modifiedAt));
    await sync(file);
  } finally {
    closeSync(file);
  }
  await syncDirectory(dirname(path));
}

export const CALLS = {
  keepVersion,
  lookUp: (directory: string, names: string[]): (Found | undefined)[] => names.map((name) => lookUp(directory + name)),
  listSmall,
  readWhole,
  writeWhole,
  copyTogether,

  async rename(from: string, to: string, isKnown: boolean): Promise<void> {
    if (!isKnown) {
      const [[moved] = refuse("ENOENT", "there is nothing to move"), [present] = []] = [lookUp(from), lookUp(to)];
      // The system call would replace an empty directory or a link.
      if (present && (moved !== "file" || present !== "file")) refuse("EEXIST", `a ${present} is in the way`);
    }
    await withParents(to, async () => renameSync(from, to));
    await Promise.all([...new Set([dirname(to), dirname(from)])].map(syncDirectory));
  },
};
