import { SkepError } from "../../errors/errors.ts";
import { type FileEntry, prefixesOf } from "../../rules/manifest.ts";
import { fileEntryOf, listFiles } from "../../storage/manifests.ts";
import { hasFault } from "../../storage/storage.ts";
import { joinUri, parentOf } from "../../storage/uri.ts";
import type { Difference } from "./difference.ts";
import { type Mismatch, mismatchesIn, type Pairing, summarize } from "./files.ts";
import type { Sides } from "./sides.ts";

// What is kept equal file for file, and can change on the source with no event: the directories of tables without
// transactions, schema files and jars.

const MAX_LACKING = 100;

type Dated = Mismatch & { changedAt: number | null };

/** An object store keeps whole seconds. */
const endOfSecond = (time: number): number => Math.floor(time / 1000) * 1000 + 999;

/**
 * When the source last did something that could have caused each mismatch, the earliest first. A file that is moved
 * in or removed shows only in the time of its directory.
 */
async function withTimes(
  { storage }: Sides,
  from: string,
  mismatches: Mismatch[],
  mayBeMoved: boolean,
  newest: number,
): Promise<Dated[]> {
  const { isObjectStore } = storage.traitsOf(from);
  const times = new Map<string, number>();
  const timeOf = async (uri: string): Promise<number> => {
    if (!times.has(uri)) times.set(uri, (await storage.status(uri))?.modifiedAt ?? 0);
    return times.get(uri) ?? 0;
  };
  const dated: Dated[] = [];
  for (const mismatch of mismatches) {
    const { kind, path, wanted, held } = mismatch;
    // It may have been written since it was listed, and the copy with it.
    const own = Math.max(wanted?.modifiedAt ?? 0, kind === "missing" ? 0 : await timeOf(joinUri(from, path)));
    if (isObjectStore) {
      const wasReplaced = newest > (held?.modifiedAt ?? 0);
      dated.push({ ...mismatch, changedAt: own > 0 ? endOfSecond(own) : wasReplaced ? Infinity : null });
      continue;
    }
    const directories = ["", ...prefixesOf(path).slice(0, -1)].map((prefix) => joinUri(from, prefix));
    let changedAt = own;
    for (const uri of mayBeMoved ? [parentOf(from), ...directories] : directories) {
      changedAt = Math.max(changedAt, await timeOf(uri));
    }
    // A copy has its original's time, so one from after all that was never the source's.
    dated.push({ ...mismatch, changedAt: held && held.modifiedAt > changedAt ? -Infinity : changedAt });
  }
  const rank = ({ changedAt }: Dated): number => changedAt ?? Number.MAX_VALUE;
  return dated.sort((one, other) => (rank(one) < rank(other) ? -1 : Number(rank(one) > rank(other))));
}

export function explainMissing(location: string): (error: unknown) => never {
  return (error) => {
    if (!hasFault(error, "missing")) throw error;
    throw new SkepError(
      `${location} or a directory in it is missing on the source.`,
      "Make it, or drop what points to it.",
    );
  };
}

/** A directory that the target lacks counts as empty. One in it that goes while it is read is a fault. */
async function listHeld({ signal, storage }: Sides, to: string): Promise<FileEntry[]> {
  try {
    return await listFiles(storage, to, signal);
  } catch (error) {
    if (hasFault(error, "missing") && (await storage.status(to)) === undefined) return [];
    throw error;
  }
}

/** The applier copies to a place once, however many objects name it. */
function countedOnce(sides: Sides, place: string, differences: Difference[]): Difference[] {
  if (differences.length === 0 || sides.isFirstUseOf(place)) return differences;
  return differences.map((difference) => ({ ...difference, copy: undefined, remove: undefined }));
}

/** Without `to`, the target has no place for it yet. */
export async function compareMirrored(
  sides: Sides,
  { partition, from, to }: Omit<Pairing, "to"> & { to: string | undefined },
): Promise<Difference[]> {
  const pairing = { partition, from, to: to ?? from };
  const wanted = await listFiles(sides.storage, from, sides.signal).catch(explainMissing(from));
  const held = to === undefined ? [] : await listHeld(sides, to);
  const mismatches = await mismatchesIn(sides, pairing, wanted, held);
  if (mismatches.length === 0) return [];
  // With none of the target's files left, the whole directory may have been swapped for another.
  const mayBeMoved = held.length > 0 && mismatches.filter((one) => one.held).length === held.length;
  const newest = wanted.reduce((latest, { modifiedAt }) => Math.max(latest, modifiedAt), 0);
  const dated = await withTimes(sides, from, mismatches, mayBeMoved, newest);
  return countedOnce(
    sides,
    pairing.to,
    summarize(pairing, dated, ({ kind, changedAt }, all) => {
      const some = kind === "missing" ? all.slice(0, MAX_LACKING) : [];
      const lacking = new Map(some.map(({ path, wanted }) => [joinUri(from, path), wanted?.modifiedAt ?? Infinity]));
      return { changedAt, lacking, isSwept: true };
    }),
  );
}

/** A schema file or a jar. */
export async function compareAttachment(sides: Sides, partition: string, uri: string): Promise<Difference[]> {
  const { storage } = sides;
  const place = await sides.externalPlaceOf(uri);
  const [wanted, held] = await Promise.all([storage.status(uri), storage.status(place)]);
  if (wanted?.kind !== "file") {
    throw new SkepError(`It names ${uri}, which is not a file on the source.`, "Put the file there.");
  }
  const path = uri.slice(uri.lastIndexOf("/") + 1);
  const pairing = { partition, from: parentOf(uri), to: parentOf(place) };
  const copies = held?.kind === "file" ? [fileEntryOf(path, held)] : [];
  const mismatches = await mismatchesIn(sides, pairing, [fileEntryOf(path, wanted)], copies);
  const dated = await withTimes(sides, pairing.from, mismatches, false, 0);
  const found = summarize(pairing, dated, ({ changedAt }) => ({ changedAt, isSwept: true }));
  return countedOnce(sides, place, found).map((difference) => ({ ...difference, attachment: place }));
}
