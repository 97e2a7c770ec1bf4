// A Delta Lake table is a directory whose log says which of its files count. Its paths are relative, so a copy reads the
// same, provided that no commit is seen before its files, or before the commits that it follows.

import type { FileEntry } from "./manifest.ts";
import { filesOf, type Manifest } from "./packed.ts";

export const DELTA_LOG = "_delta_log";
const VERSION_DIGITS = 20;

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
