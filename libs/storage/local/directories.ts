// Makes changes to local directories durable.
import { constants } from "node:fs";
import * as disk from "node:fs/promises";
import { dirname } from "node:path";
import { codeOf, isAbsent } from "./faults.ts";

/** Runs `make`, and once more after making the parents of `path` if they were missing. */
export async function withParents<Result>(path: string, make: () => Promise<Result>): Promise<Result> {
  try {
    return await make();
  } catch (error) {
    if (codeOf(error) !== "ENOENT") throw error;
  }
  const outermost = await disk.mkdir(dirname(path), { recursive: true });
  // A new directory survives a power cut only once its parent is synced.
  for (let made = dirname(path); outermost && made.length >= outermost.length; made = dirname(made)) {
    await syncDirectory(dirname(made));
  }
  return make();
}

/** By directory: the sync that is under way, and the one that is to follow it. */
const syncs = new Map<string, { running: Promise<void>; next?: Promise<void> }>();

/** A sync that is under way may have missed the caller's change, so all who come meanwhile share the next. */
export function syncDirectory(path: string): Promise<void> {
  const present = syncs.get(path);
  if (present) {
    const again = (): Promise<void> => syncDirectory(path);
    present.next ??= present.running.then(again, again);
    return present.next;
  }
  const running = syncNow(path).finally(() => syncs.delete(path));
  syncs.set(path, { running });
  return running;
}

async function syncNow(path: string): Promise<void> {
  let directory: disk.FileHandle | undefined;
  try {
    directory = await disk.open(path, constants.O_RDONLY | constants.O_DIRECTORY);
    await directory.sync();
  } catch (error) {
    // Someone may have removed it since, and some network mounts cannot sync a directory.
    if (!isAbsent(error) && !["EINVAL", "ENOTSUP"].includes(codeOf(error))) throw error;
  } finally {
    await directory?.close();
  }
}
