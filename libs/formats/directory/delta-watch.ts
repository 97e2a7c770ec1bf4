import { commitPathOf, DELTA_LOG, versionOf } from "../../model/delta-log.ts";
import type { Table } from "../../model/objects.ts";
import { filesOf } from "../../model/packed.ts";
import { sparkProviderOf } from "../../model/tables.ts";
import { listLocation } from "../../storage/manifests.ts";
import type { Storage } from "../../storage/storage.ts";
import { joinUri } from "../../support/uri.ts";
import type { CommitWatch } from "../source-format.ts";

/** Between Skep's clock and the storage's. */
const CLOCK_MARGIN_MS = 60_000;

/** It lists the log once, and after each commit. Otherwise it only asks for the next commit's file. */
export function watchDeltaLog(storage: Storage, table: Table, since: number): CommitWatch | undefined {
  const location = table.sd?.location;
  if (sparkProviderOf(table) !== "delta" || !location) return undefined;
  let next: number | undefined;
  return async () => {
    const isFirst = next === undefined;
    if (next !== undefined && !(await storage.status(joinUri(location, commitPathOf(next))))) return false;
    let [last, committedAt] = [-1, 0];
    for (const { path, modifiedAt } of filesOf(await listLocation(storage, joinUri(location, DELTA_LOG)))) {
      const version = versionOf(`${DELTA_LOG}/${path}`) ?? -1;
      if (version > last) [last, committedAt] = [version, modifiedAt];
    }
    next = last + 1;
    return !isFirst || committedAt > since - CLOCK_MARGIN_MS;
  };
}
