// A Delta Lake table is a directory whose log says which of its files count. Its paths are relative, so a copy reads the
// same, provided that no commit is seen before its files, or before the commits that it follows.

import type { FileEntry } from "./manifest.ts";
import { filesOf, type Manifest } from "./packed.ts";

export const DELTA_LOG = "_delta_log";
const VERSION_DIGITS = 20;
const CHECKPOINT = /^\d{20}\.checkpoint\.(?:[^/]+\.)?(?:parquet|json)$/;

export const isInLog = ({ path }: Pick<FileEntry, "path">): boolean => path.startsWith(`${DELTA_LOG}/`);

export const commitPathOf = (version: number): string =>
  `${DELTA_LOG}/${String(version).padStart(VERSION_DIGITS, "0")}.json`;

/** Undefined unless it is a commit. */
export function versionOf(path: string): number | undefined {
  const version = Number(path.slice(DELTA_LOG.length + 1, DELTA_LOG.length + 1 + VERSION_DIGITS));
  return path === commitPathOf(version) ? version : undefined;
}

/** In the order in which they may appear: what checkpoints name, each commit before its checkpoint, and the hint at the last. */
export function logFilesIn(files: Manifest): FileEntry[] {
  const found: [key: string, file: FileEntry][] = [];
  for (const file of filesOf(files)) {
    if (!isInLog(file)) continue;
    const name = file.path.slice(DELTA_LOG.length + 1);
    found.push([
      name.includes("/") ? "" : versionOf(file.path) === undefined ? name : name.slice(0, VERSION_DIGITS),
      file,
    ]);
  }
  return found.sort(([one], [other]) => (one < other ? -1 : Number(one > other))).map(([, file]) => file);
}

/** Given a listing of the log, the files that make up the newest version: the last checkpoint, and the commits after it. */
export function newestStateIn(log: Manifest): string[] {
  const commits: string[] = [];
  let [checkpoint, parts]: [string, string[]] = ["", []];
  for (const { path, length } of filesOf(log)) {
    // Readers pass over an empty checkpoint too.
    if (length === 0) continue;
    const version = path.slice(0, VERSION_DIGITS);
    if (versionOf(`${DELTA_LOG}/${path}`) !== undefined) commits.push(path);
    else if (CHECKPOINT.test(path) && version >= checkpoint)
      [checkpoint, parts] = [version, version === checkpoint ? [...parts, path] : [path]];
  }
  return [...parts, ...commits.filter((path) => path.slice(0, VERSION_DIGITS) > checkpoint)];
}
