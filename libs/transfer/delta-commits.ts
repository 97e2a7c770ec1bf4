import { DELTA_LOG, logFilesIn } from "../model/delta-log.ts";
import type { FileEntry } from "../model/manifest.ts";
import { filesOf } from "../model/packed.ts";
import type { Pairing } from "../model/pairings.ts";
import { listHeld } from "../storage/manifests.ts";
import { chunksOf } from "../support/async/concurrency.ts";
import { joinUri } from "../support/uri.ts";
import { copiesOf, Fetched } from "./fetch.ts";
import type { Transfer } from "./large-directory.ts";
import { claimOf } from "./path-claims.ts";
import { EVERY_NAME, publish } from "./publish.ts";
import type { TransferWork } from "./transfers.ts";

const FILES_PER_FETCH = 1_000;

/** The files of a Delta table's log that the replica lacks, in their order. None for any other directory. */
export async function findNewCommits({ signal, storage }: TransferWork, { files, to }: Pairing): Promise<FileEntry[]> {
  const wanted = logFilesIn(files);
  if (wanted.length === 0) return [];
  const held = new Set<string>();
  for (const { path } of filesOf(await listHeld(storage, joinUri(to, DELTA_LOG), signal)))
    held.add(`${DELTA_LOG}/${path}`);
  return wanted.filter(({ path }) => !held.has(path));
}

/** One by one, since a reader fails at a gap. Their data files must be in place. */
export async function publishCommits(
  work: TransferWork,
  transfer: Transfer,
  { from, to }: Pairing,
  files: FileEntry[],
): Promise<void> {
  const { copies, paths, signal, urgency } = work;
  for (const some of chunksOf(files, FILES_PER_FETCH)) {
    const fetched = await Fetched.fetch(copies, { ...transfer, groups: [copiesOf(from, some)], urgency, signal });
    await paths
      .run([claimOf(to)], async () => {
        for (const file of fetched.groups.flat())
          await publish(work, fetched, [{ to, files: [file], held: EVERY_NAME }]);
      })
      .finally(() => fetched.release());
  }
}
