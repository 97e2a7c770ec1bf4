import { commitsIn } from "../../model/commit-logs/delta-log.ts";
import type { FileEntry } from "../../model/manifest.ts";
import type { Table } from "../../model/objects.ts";
import { mappingFor } from "../../model/paths.ts";
import { isExternal } from "../../model/tables.ts";
import type { Storage } from "../../storage/storage.ts";
import { joinUri } from "../../support/uri.ts";
import type { DependenceParts } from "../logged-source.ts";
import { readLines } from "./lines.ts";

interface Action {
  commitInfo?: { inCommitTimestamp?: number | null } | null;
}

const MOST_TABLES = 50_000;

const identityOf = ({ path, length, modifiedAt, version }: FileEntry): string =>
  [path, length, modifiedAt, version].join("\0");

async function holdsItsTime(storage: Storage, uri: string): Promise<boolean> {
  // Delta's protocol has such a time in the first action.
  for await (const { commitInfo } of readLines<Action>(storage, uri))
    return typeof commitInfo?.inCommitTimestamp === "number";
  return false;
}

/** By table, the oldest first: the commit up to which all hold their times. A log's files never change. */
const timedThrough = new WeakMap<Storage, Map<string, string>>();

/** Whether readers take the time of any commit that is still in the log from its file, and not from its contents. */
export async function goesByFileTimes(storage: Storage, location: string, log: FileEntry[]): Promise<boolean> {
  const known = timedThrough.get(storage) ?? new Map<string, string>();
  timedThrough.set(storage, known);
  const commits = commitsIn(log);
  for (const commit of commits.slice(commits.findIndex((one) => identityOf(one) === known.get(location)) + 1)) {
    if (!(await holdsItsTime(storage, joinUri(location, commit.path)))) return true;
    known.set(location, identityOf(commit));
    if (known.size > MOST_TABLES) known.delete(known.keys().next().value ?? "");
  }
  return false;
}

/** Only the target knows where a managed table goes, or one after a failback. For those, every storage counts. */
export function copiesKeepTimes({ config, policy, storage }: DependenceParts, location: string, table: Table): boolean {
  const roots =
    isExternal(table) && !policy.reversal
      ? [mappingFor(policy, location)?.to ?? policy.externalBaseDir]
      : [...config.storage].flatMap(([fileSystem, entry]) => ("mounts" in entry ? [] : `${fileSystem}/`));
  return roots.every((root) => storage.traitsOf(root).keepsTimes);
}
