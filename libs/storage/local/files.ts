// How a local file is opened, told from another and made durable.
import { type BigIntStats, constants, fsync, fsyncSync } from "node:fs";
import { promisify } from "node:util";

// Without O_NONBLOCK, opening a named pipe would hang the thread for good.
export const FOR_READING = constants.O_RDONLY | constants.O_NONBLOCK;
// Following a link would write outside the place that was named.
const FOR_WRITING = constants.O_WRONLY | constants.O_CREAT | constants.O_NOFOLLOW | constants.O_NONBLOCK;

export const flagsFor = (isExclusive = false): number =>
  FOR_WRITING | (isExclusive ? constants.O_EXCL : constants.O_TRUNC);

/** Node passes a time as fractional seconds, which can fall just short. The middle of the millisecond cannot. */
export const inSeconds = (time: number): number => (time + 0.5) / 1000;

export const modifiedAtOf = ({ mtimeNs }: BigIntStats): number => Number(mtimeNs / 1_000_000n);

/** A new file often gets the inode of one that was just removed. */
export const fileIdOf = ({ birthtimeNs, ino }: BigIntStats): string =>
  birthtimeNs > 0n ? `${ino.toString(36)}.${birthtimeNs.toString(36)}` : "";

/** A trip through the pool costs about this much. */
const QUICK_SYNC_MS = 0.05;
/** After a slow sync, this many go to the pool before the disk is tried again. */
const SYNCS_UNTIL_NEXT_TRY = 256;
const SLOW_SYNCS_IN_A_ROW = 2;
const syncInPool = promisify(fsync);
const syncs = { slow: 0, untilNextTry: 0 };

/** Files wait for a disk together. One that answers at once, from a protected cache, is not worth the trip. */
export function sync(file: number): Promise<void> | undefined {
  if (syncs.untilNextTry-- > 0) return syncInPool(file);
  const startedAt = performance.now();
  fsyncSync(file);
  syncs.slow = performance.now() - startedAt > QUICK_SYNC_MS ? syncs.slow + 1 : 0;
  syncs.untilNextTry = syncs.slow >= SLOW_SYNCS_IN_A_ROW ? SYNCS_UNTIL_NEXT_TRY : 0;
  return undefined;
}

/** A name that reads the same as bytes and as text. */
export const ASCII = /^[ -~]*$/;
