import type { FileCopy } from "../bus/messages/copy.ts";
import type { BeforeRetiming } from "../history/recorder.ts";
import { sameFile } from "../model/manifest.ts";
import { sameContent } from "../storage/same-content.ts";
import { STORAGE_CALLS_AT_ONCE } from "../support/async/budgets.ts";
import { mapConcurrently } from "../support/async/concurrency.ts";
import { hasFault } from "../support/errors/storage-error.ts";
import type { TransferWork } from "./transfers.ts";

async function keepIfEqual(
  { policy, signal, storage }: Pick<TransferWork, "policy" | "signal" | "storage">,
  file: FileCopy,
  beforeRetiming: BeforeRetiming | undefined,
): Promise<boolean> {
  const { existingCopyUri, uri } = file;
  // There a copier gives the existing copy its time, by a copy on the server.
  if (existingCopyUri === null || !storage.traitsOf(existingCopyUri).keepsTimes) return false;
  try {
    const existing = await storage.status(existingCopyUri);
    if (!existing || (file.isEncrypted && !policy.allowUnencrypted && !existing.encryption)) return false;
    // Hive reuses paths, so the content counts only if the listed file is still there afterwards.
    if (!(await sameContent(storage, [uri, existingCopyUri], signal)) || !sameFile(file, await storage.status(uri)))
      return false;
    await beforeRetiming?.({ uri: existingCopyUri, length: existing.length, modifiedAt: existing.modifiedAt }, file);
    await storage.setModifiedAt(existingCopyUri, file.modifiedAt, file.version);
    return true;
  } catch (error) {
    if (hasFault(error, "missing")) return false;
    throw error;
  }
}

/** Hive's copies lack their originals' times, and after a failback so may any that were in S3. Those with the right content are given them. Returns the other files. */
export async function keepEqualFiles(
  work: Pick<TransferWork, "policy" | "signal" | "storage">,
  files: FileCopy[],
  beforeRetiming: BeforeRetiming | undefined,
): Promise<FileCopy[]> {
  const kept = await mapConcurrently(files, STORAGE_CALLS_AT_ONCE, (file) => keepIfEqual(work, file, beforeRetiming));
  return files.filter((_, index) => !kept[index]);
}
