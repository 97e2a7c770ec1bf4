import type { FileCopy } from "../bus/messages/copy.ts";
import type { BeforeRetiming } from "../history/recorder.ts";
import { Refused } from "../model/failures.ts";
import {
  bytesOf,
  directoriesOf,
  type FileEntry,
  firstSegmentOf,
  type MirrorPlan,
  planMirror,
  prefixesOf,
  sameFile,
} from "../model/manifest.ts";
import { allIn } from "../model/packed.ts";
import type { Pairing } from "../model/pairings.ts";
import { DIRECTORY_CLAIMS } from "../model/placement.ts";
import { expandEntries, listEntriesIfAny, listHeld, UNPACKED_FILES } from "../storage/manifests.ts";
import type { Entry } from "../storage/storage.ts";
import { checksumsAgree } from "../storage/verify.ts";
import { STORAGE_CALLS_AT_ONCE } from "../support/async/budgets.ts";
import { mapConcurrently } from "../support/async/concurrency.ts";
import { hasFault } from "../support/errors/storage-error.ts";
import { extended } from "../support/extended.ts";
import { joinUri } from "../support/uri.ts";
import type { Listed } from "./copy-of.ts";
import { hasLostEncryption } from "./copy-of.ts";
import { copiesOf } from "./fetch.ts";
import { keepEqualFiles } from "./keep-equal-files.ts";
import type { Publication } from "./publish.ts";
import { amountOf } from "./sizes.ts";
import type { TransferWork } from "./transfers.ts";

/** For a table format in which each side arranges its own files. */
export interface Arrangement {
  pathOnTarget(path: string): string;
  /** Of the top-level names on the two sides, those that are to be made equal. The others are left alone. */
  namesToMirror(wanted: string[], held: string[]): string[];
}

export interface CompareOptions {
  arrangement?: Arrangement;
  /** Leaves what the source does not have. */
  onlyAdds?: boolean;
  /** Equal length and time do not show that a file is equal. */
  isSuspect?: boolean;
  beforeRetiming?: BeforeRetiming;
}

export interface Totals {
  /** In the files that were compared. */
  heldBytes: number;
  wantedBytes: number;
  copies: boolean;
  removes: boolean;
  /** Whether a copy takes the place of a file that is there. */
  replaces: boolean;
  /** The files that are removed or replaced. */
  leavingFiles: number;
  leavingBytes: number;
}

type FilePlan = MirrorPlan<FileCopy> & Totals & { leaving: FileEntry[] };

export type Difference = FilePlan & Pick<Publication, "to" | "held">;

/** Whether a file on the target is its original's copy, and is as well protected. */
export async function isUpToDate(
  { knownCopies, policy, storage }: Pick<TransferWork, "knownCopies" | "policy" | "storage">,
  original: Listed,
  copy: Listed,
): Promise<boolean> {
  if (!policy.allowUnencrypted && hasLostEncryption(storage, original, copy)) return false;
  return knownCopies.isCopyOf(original, copy);
}

/** Gives each copy that is up to date its original's time, and takes the time from the others. */
function withOriginalTimes(
  work: Pick<TransferWork, "knownCopies" | "policy" | "storage">,
  to: string,
  held: FileEntry[],
  wanted: FileCopy[],
): Promise<FileEntry[]> {
  const originals = new Map(wanted.map((file) => [file.path, file]));
  return mapConcurrently(held, STORAGE_CALLS_AT_ONCE, async (file) => {
    const original = originals.get(file.path);
    const isSame = original && (await isUpToDate(work, original, extended(file, { uri: joinUri(to, file.path) })));
    return extended(file, { modifiedAt: isSame ? original.modifiedAt : -1, version: undefined });
  });
}

/** What the target's directory holds: undefined if it is not there, and "file" if a file stands in its place. */
async function heldIn(
  { storage }: Pick<TransferWork, "storage">,
  { to, only, isPartial, files }: Pairing,
  limit: number | undefined,
): Promise<Entry[] | undefined | "file"> {
  const names = isPartial ? allIn(files).map(({ path }) => path) : only && [only];
  if (names) {
    const found = await mapConcurrently(names, STORAGE_CALLS_AT_ONCE, async (name) => {
      const status = await storage.status(joinUri(to, name));
      return status ? [{ ...status, name }] : [];
    });
    return found.flat();
  }
  return listEntriesIfAny(storage, to, limit).catch(async (error: unknown) => {
    if (hasFault(error, "invalid") && (await storage.status(to))?.kind === "file") return "file" as const;
    throw error;
  });
}

/** A mirror would remove everything that the other policy has there. */
export function refuseOthersBase(to: string, { held, wanted }: Record<"held" | "wanted", Set<string>>): void {
  const isClaim = (path: string): boolean => `/${path}`.endsWith(`/${DIRECTORY_CLAIMS}`);
  if (![...held].some(isClaim) || [...wanted].some(isClaim)) return;
  throw new Refused(
    `${to} holds the base directory of another policy.`,
    "Give one of the two another externalBaseDir.",
  );
}

/** Takes the time from each file that only looks equal, so that it is copied again. A checksum can clear it. */
async function withoutSuspectTimes(
  work: Pick<TransferWork, "signal" | "storage">,
  to: string,
  held: FileEntry[],
  wanted: FileCopy[],
): Promise<FileEntry[]> {
  const { signal, storage } = work;
  const originals = new Map(wanted.map((file) => [file.path, file]));
  return mapConcurrently(held, STORAGE_CALLS_AT_ONCE, async (file) => {
    signal.throwIfAborted();
    const original = originals.get(file.path);
    if (file.length === 0 || !original || !sameFile(file, original)) return file;
    try {
      const [one, other] = await Promise.all([
        storage.checksum(original.uri),
        storage.checksum(joinUri(to, file.path)),
      ]);
      if (checksumsAgree(one, other)) return file;
    } catch (error) {
      // Whatever else is wrong with the file, the copier meets it and says so.
      if (hasFault(error, "unavailable")) throw error;
    }
    return { ...file, modifiedAt: -1 };
  });
}

/** What is wanted, but at and below the `spared` paths what is there. */
export function withSpared<File extends FileEntry>(wanted: File[], held: File[], spared: string[]): File[] {
  if (spared.length === 0) return wanted;
  const roots = new Set(spared);
  const isSpared = ({ path }: FileEntry): boolean => prefixesOf(path).some((prefix) => roots.has(prefix));
  return [...wanted.filter((file) => !isSpared(file)), ...held.filter(isSpared)];
}

type Parts = Pick<TransferWork, "knownCopies" | "origins" | "policy" | "signal" | "storage">;

/** Compares two listings, or the same part of both. */
export async function planFiles(
  work: Parts,
  to: string,
  listed: FileCopy[],
  found: FileEntry[],
  spared: string[],
  { isSuspect, onlyAdds, beforeRetiming }: CompareOptions,
  directories?: Parameters<typeof planMirror>[2],
): Promise<FilePlan> {
  let held = await withOriginalTimes(work, to, found, listed);
  if (isSuspect) held = await withoutSuspectTimes(work, to, held, listed);
  const wanted = withSpared(listed, spared.length > 0 ? copiesOf(to, held) : [], spared);
  const plan = planMirror(wanted, held, directories);
  const lengths = new Map(plan.copy.length > 0 ? held.map(({ path, length }) => [path, length]) : []);
  let copy = plan.copy.map((file) =>
    lengths.get(file.path) === file.length ? { ...file, existingCopyUri: joinUri(to, file.path) } : file,
  );
  if (work.policy.adopt || !work.origins.homes.isEmpty) copy = await keepEqualFiles(work, copy, beforeRetiming);
  const remove = onlyAdds ? [] : plan.remove;
  const replaced = copy.flatMap(({ path }) => (lengths.has(path) ? path : []));
  const goes = new Set([...replaced, ...remove, ...plan.removeFirst]);
  const leaving = goes.size > 0 ? found.filter(({ path }) => prefixesOf(path).some((one) => goes.has(one))) : [];
  return {
    ...{ copy, remove, removeFirst: plan.removeFirst },
    ...{ leaving, leavingFiles: leaving.length, leavingBytes: bytesOf(leaving) },
    ...{ heldBytes: bytesOf(held), wantedBytes: bytesOf(wanted) },
    copies: copy.length > 0,
    removes: remove.length + plan.removeFirst.length > 0,
    replaces: replaced.length > 0,
  };
}

/**
 * What it takes to make the target's directory equal to the source's, but for the paths that are `spared`. Without an
 * arrangement, it throws TooManyFiles for a directory that must be compared in parts.
 */
export async function compare(
  work: Parts,
  pairing: Pairing,
  spared: string[],
  options: CompareOptions,
  isMissing = false,
): Promise<Difference> {
  const { storage, signal } = work;
  const { arrangement, onlyAdds } = options;
  const { to } = pairing;
  const limit = arrangement ? undefined : UNPACKED_FILES;
  const found = isMissing ? undefined : await heldIn(work, pairing, limit);
  const entries = found === "file" ? undefined : found;
  const names = entries?.map((entry) => entry.name) ?? [];
  let wanted = copiesOf(pairing.from, allIn(pairing.files), arrangement?.pathOnTarget);
  let compared = entries ?? [];
  const unwanted: string[] = [];
  if (arrangement) {
    const wantedNames = new Set(wanted.map(({ path }) => firstSegmentOf(path)));
    const chosen = new Set(arrangement.namesToMirror([...wantedNames], names));
    wanted = wanted.filter(({ path }) => chosen.has(firstSegmentOf(path)));
    compared = compared.filter(({ name }) => chosen.has(name) && wantedNames.has(name));
    // By name, since even an empty base hides rows.
    if (!onlyAdds) unwanted.push(...names.filter((name) => chosen.has(name) && !wantedNames.has(name)));
  }
  const held = await expandEntries(storage, to, compared, signal, limit);
  refuseOthersBase(to, { held: directoriesOf(held), wanted: directoriesOf(wanted) });
  const plan = await planFiles(work, to, wanted, held, spared, options);
  const whole = found === "file" ? [""] : unwanted;
  const more = amountOf(
    await mapConcurrently(whole, STORAGE_CALLS_AT_ONCE, (name) => listHeld(storage, joinUri(to, name), signal)),
  );
  return {
    ...plan,
    to,
    held: entries && new Set(names),
    removeFirst: found === "file" ? [""] : plan.removeFirst,
    remove: [...plan.remove, ...unwanted],
    removes: plan.removes || found === "file" || unwanted.length > 0,
    heldBytes: plan.heldBytes + more.bytes,
    leavingFiles: plan.leavingFiles + more.files,
    leavingBytes: plan.leavingBytes + more.bytes,
  };
}
