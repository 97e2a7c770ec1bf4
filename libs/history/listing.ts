import type { FileEntry } from "../model/manifest.ts";
import { isPacked, type Manifest, Packer, partsFor } from "../model/packed.ts";
import { listHeld } from "../storage/manifests.ts";
import type { Storage } from "../storage/storage.ts";
import { STORAGE_CALLS_AT_ONCE } from "../support/async/budgets.ts";
import { mapConcurrently } from "../support/async/concurrency.ts";
import { extended } from "../support/extended.ts";
import { joinUri } from "../support/uri.ts";

/** An object's own time and ETag change when it is moved, so it is known by the time that it was given. */
export async function withGivenTimes(storage: Storage, directory: string, files: FileEntry[]): Promise<FileEntry[]> {
  if (storage.traitsOf(directory).keepsTimes) return files;
  return mapConcurrently(files, STORAGE_CALLS_AT_ONCE, async (file) => {
    const modifiedAt = (await storage.givenTime(joinUri(directory, file.path))) ?? file.modifiedAt;
    return extended(file, { modifiedAt, version: undefined });
  });
}

/** A location on the target, as the history records it. */
export async function listRecordable(storage: Storage, location: string): Promise<Manifest> {
  const files = await listHeld(storage, location);
  if (!isPacked(files)) return withGivenTimes(storage, location, files);
  if (storage.traitsOf(location).keepsTimes) return files;
  const packer = new Packer();
  for (const part of partsFor(files))
    for (const file of await withGivenTimes(storage, location, part.of(files))) packer.add(file);
  return packer.finish();
}
