import { commitPathOf, deltaLog, lastVersionIn } from "../../model/commit-logs/delta-log.ts";
import { listLog } from "../../storage/commit-logs.ts";
import { StorageError } from "../../support/errors/storage-error.ts";
import { joinUri } from "../../support/uri.ts";
import { hasCommitSince, type LoggedSource, listWithCommits } from "../logged-source.ts";
import { namesAbsolutePaths } from "./paths.ts";
import { copiesKeepTimes, goesByFileTimes } from "./times.ts";

export const deltaSource: LoggedSource = {
  list: async (storage, location, signal) =>
    listWithCommits(storage, location, { log: deltaLog, commits: await listLog(storage, location, deltaLog) }, signal),

  // It lists the log once. From then on it only asks for the next commit's file.
  watch(storage, location, since) {
    let next: number | undefined;
    return async () => {
      if (next === undefined) {
        const log = await listLog(storage, location, deltaLog);
        next = lastVersionIn(log) + 1;
        return hasCommitSince(log, since);
      }
      let found = next;
      while (await storage.status(joinUri(location, commitPathOf(found)))) found++;
      const hasCommitted = found > next;
      next = found;
      return hasCommitted;
    };
  },

  async describeDependence(parts, location, table) {
    const { policy, storage } = parts;
    try {
      const log = await listLog(storage, location, deltaLog);
      if (await namesAbsolutePaths(storage, location, log))
        return "It is a Delta table whose log names files on the source, as a shallow clone's does. Make a deep clone of it, or exclude it.";
      if (policy.allowCopyTimes || copiesKeepTimes(parts, location, table)) return undefined;
      if (!(await goesByFileTimes(storage, location, log))) return undefined;
      return "It is a Delta table that takes some commits' times from their files, and an object store gives each copy a new time. TIMESTAMP AS OF would read other versions there. Set `allowCopyTimes: true` in the policy if nobody queries by time. Or set delta.enableInCommitTimestamps on the table, if all its writers support that, and wait until the earlier commits have left its log.";
    } catch (error) {
      if (error instanceof StorageError) throw error;
      // The parser's own message would quote the log, which holds values of rows.
      return "Its Delta log cannot be decoded, so it may name files on the source. Check that Spark can read the table there.";
    }
  },
};
