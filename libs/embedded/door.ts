import { randomUUID } from "node:crypto";
import { readlinkSync, symlinkSync, unlinkSync } from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";

const DOOR_FILE = "door";
const POLL_MS = 2;
/** Passing takes milliseconds. After this long, the process id is taken to be from before a reboot. */
const PATIENCE_MS = 5000;

const codeOf = (error: unknown): string | undefined => (error as NodeJS.ErrnoException).code;

/**
 * Lets one process at a time open or close a store. The last to close it destroys LMDB's mutexes, and one that is
 * opening it at that moment would go on to use them, and fail for good.
 */
export async function throughDoor<Result>(directory: string, work: () => Promise<Result>): Promise<Result> {
  const path = join(directory, DOOR_FILE);
  const mine = `${process.pid}.${randomUUID()}`;
  let seen = { holder: mine, since: 0 };
  while (!enter(path, mine)) {
    const holder = holderOf(path);
    if (holder !== seen.holder) seen = { holder, since: performance.now() };
    if (holder !== "" && !isAlive(Number.parseInt(holder, 10))) leave(path, holder);
    else if (performance.now() - seen.since > PATIENCE_MS) leave(path, holder);
    await setTimeout(POLL_MS);
  }
  return work().finally(() => holderOf(path) === mine && leave(path, mine));
}

/** A link, since it is made and names its holder in one step. */
function enter(path: string, holder: string): boolean {
  try {
    symlinkSync(holder, path);
    return true;
  } catch (error) {
    // A store whose directory is full or gone must still be read and closed.
    return codeOf(error) !== "EEXIST";
  }
}

function leave(path: string, holder: string): void {
  try {
    if (holderOf(path) === holder) unlinkSync(path);
  } catch (error) {
    if (codeOf(error) !== "ENOENT") throw error;
  }
}

/** Empty if there is none. */
function holderOf(path: string): string {
  try {
    return readlinkSync(path);
  } catch {
    return "";
  }
}

function isAlive(pid: number): boolean {
  try {
    return pid > 0 && process.kill(pid, 0);
  } catch (error) {
    return codeOf(error) === "EPERM";
  }
}
