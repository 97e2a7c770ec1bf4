import type { Config, Policy } from "../config/config.ts";
import type { CommitLog } from "../model/commit-logs/commit-log.ts";
import { type FileEntry, selfIn } from "../model/manifest.ts";
import type { Table } from "../model/objects.ts";
import { filesOf, isPacked, type Manifest, Packer } from "../model/packed.ts";
import { listLocation } from "../storage/manifests.ts";
import type { Storage } from "../storage/storage.ts";

/** Between Skep's clock and the storage's. */
const CLOCK_MARGIN_MS = 60_000;

/** Whether the table has a commit that it had not when this was last asked. */
export type CommitWatch = () => Promise<boolean>;

export interface DependenceParts {
  config: Pick<Config, "storage">;
  policy: Policy;
  storage: Storage;
}

/** How the directory of a table with a commit log is read. */
export interface LoggedSource {
  /** The files of one state of the table, whatever is committed meanwhile. */
  list(storage: Storage, location: string, signal?: AbortSignal): Promise<Manifest>;
  /** Commits from `since` on count as new. */
  watch(storage: Storage, location: string, since: number): CommitWatch;
  describeDependence(parts: DependenceParts, location: string, table: Table): Promise<string | undefined>;
}

export const hasCommitSince = (log: FileEntry[], since: number): boolean =>
  log.some(({ modifiedAt }) => modifiedAt > since - CLOCK_MARGIN_MS);

/** `commits` must have been listed before, since a commit's files are written before it. Later commits are left out. */
export async function listWithCommits(
  storage: Storage,
  location: string,
  { log, commits, isLeftOut }: { log: CommitLog; commits: FileEntry[]; isLeftOut?(path: string): boolean },
  signal?: AbortSignal,
): Promise<Manifest> {
  const all = await listLocation(storage, location, signal);
  const isKept = ({ path }: FileEntry): boolean => !log.has(path) && !isLeftOut?.(path);
  if (!isPacked(all)) return selfIn(all) ? all : [...all.filter(isKept), ...commits];
  const packer = new Packer();
  for (const file of filesOf(all)) if (isKept(file)) packer.add(file);
  for (const file of commits) packer.add(file);
  return packer.finish();
}
