import { commitPathOf, lastVersionIn } from "../../model/commit-logs/delta-log.ts";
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

/**
 * Whether readers take a commit's time from its file, and not from its contents. The last commit decides: earlier ones
 * that are copied after it get later times than its own, so a query for their times fails and does not mislead.
 */
export async function goesByFileTimes(storage: Storage, location: string, log: FileEntry[]): Promise<boolean> {
  const last = lastVersionIn(log);
  if (last < 0) return false;
  // Delta's protocol has such a time in the first action.
  for await (const { commitInfo } of readLines<Action>(storage, joinUri(location, commitPathOf(last))))
    return typeof commitInfo?.inCommitTimestamp !== "number";
  return true;
}

/** Only the target knows where a managed table goes, or one after a failback. For those, every storage counts. */
export function copiesKeepTimes({ config, policy, storage }: DependenceParts, location: string, table: Table): boolean {
  const roots =
    isExternal(table) && !policy.reversal
      ? [mappingFor(policy, location)?.to ?? policy.externalBaseDir]
      : [...config.storage].flatMap(([fileSystem, entry]) => ("mounts" in entry ? [] : `${fileSystem}/`));
  return roots.every((root) => storage.traitsOf(root).keepsTimes);
}
