// The names of the files in a Delta Lake table's log.

import type { FileEntry } from "../manifest.ts";
import { type CommitLog, sortedBy } from "./commit-log.ts";

export const DELTA_LOG = "_delta_log";
const VERSION_DIGITS = 20;
const VERSIONED = /^_delta_log\/(\d{20})\.([^/]+)$/;
const CHECKPOINT = /^checkpoint\.(?:.+\.)?(?:parquet|json)$/;

export const commitPathOf = (version: number): string =>
  `${DELTA_LOG}/${String(version).padStart(VERSION_DIGITS, "0")}.json`;

function parse(path: string): { version: number; digits: string; isCommit: boolean; isCheckpoint: boolean } {
  const [, digits = "", rest = ""] = VERSIONED.exec(path) ?? [];
  return { version: Number(digits), digits, isCommit: rest === "json", isCheckpoint: CHECKPOINT.test(rest) };
}

/** -1 if it has no commit. */
export function lastVersionIn(log: FileEntry[]): number {
  return log
    .map(({ path }) => parse(path))
    .reduce((last, one) => (one.isCommit ? Math.max(last, one.version) : last), -1);
}

/** Each commit comes before its checkpoint. */
const inOrder = (files: FileEntry[]): FileEntry[] =>
  sortedBy(files, ({ path }) => parse(path).digits + (parse(path).isCommit ? "" : path));

/** The oldest first. */
export const commitsIn = (log: FileEntry[]): FileEntry[] => inOrder(log.filter(({ path }) => parse(path).isCommit));

export const deltaLog: CommitLog = {
  directories: [DELTA_LOG],
  has: (path) => VERSIONED.test(path),
  hints: [`${DELTA_LOG}/_last_checkpoint`],
  inOrder,
  isBeyond(log) {
    const last = lastVersionIn(log);
    return (path) => parse(path).version > last;
  },
  inOrderOfExpiry: inOrder,
};

/** The files that make up the newest version: the last checkpoint, and the commits after it. */
export function newestStateIn(log: FileEntry[]): FileEntry[] {
  // Readers pass over an empty checkpoint too.
  const all = log.filter(({ length }) => length > 0).map((file) => ({ file, ...parse(file.path) }));
  const checkpoint = all.reduce((last, one) => (one.isCheckpoint ? Math.max(last, one.version) : last), -1);
  return all
    .filter(({ isCheckpoint, isCommit, version }) =>
      isCheckpoint ? version === checkpoint : isCommit && version > checkpoint,
    )
    .map(({ file }) => file);
}
