import { mapConcurrently } from "../../../libs/async/concurrency.ts";
import type { FileCopy } from "../../../libs/messages/copy.ts";
import { namesToMirror } from "../../../libs/rules/acid-directories.ts";
import {
  bytesOf,
  type FileEntry,
  firstSegmentOf,
  type MirrorPlan,
  planMirror,
  prefixesOf,
  sameFile,
} from "../../../libs/rules/manifest.ts";
import { expandEntries, listEntriesIfAny } from "../../../libs/storage/manifests.ts";
import { hasFault } from "../../../libs/storage/storage.ts";
import { joinUri } from "../../../libs/storage/uri.ts";
import { checksumsAgree } from "../../../libs/storage/verify.ts";
import type { Work } from "../context.ts";
import { copiesOf } from "./fetch.ts";
import type { Promotion } from "./promote.ts";

const LOOKUPS_AT_ONCE = 8;

/** A source directory's files, and its place on the target. */
export interface Pairing {
  from: string;
  to: string;
  files: FileEntry[];
}

export interface CompareOptions {
  /** For a transactional table: see `namesToMirror`. */
  intactThrough?: bigint;
  /** Leaves what the source does not have. */
  onlyAdds?: boolean;
  /** Equal length and time do not show that a file is equal. */
  isSuspect?: boolean;
}

export interface Difference extends MirrorPlan<FileCopy>, Pick<Promotion, "to" | "held"> {
  /** In the files that were compared. */
  heldBytes: number;
  wantedBytes: number;
}

/** A file of another length differs anyway, so only the others' times are asked for. */
async function withGivenTimes(work: Work, to: string, held: FileEntry[], wanted: FileEntry[]): Promise<FileEntry[]> {
  if (!work.storage.traitsOf(to).isObjectStore) return held;
  const lengths = new Map(wanted.map(({ path, length }) => [path, length]));
  return mapConcurrently(held, LOOKUPS_AT_ONCE, async (file) => {
    if (lengths.get(file.path) !== file.length) return file;
    return { ...file, modifiedAt: (await work.givenTimes.of(joinUri(to, file.path), file)) ?? -1 };
  });
}

/** Takes the time from each file that only looks equal, so that it is copied again. A checksum can clear it. */
async function withoutSuspectTimes(
  work: Work,
  to: string,
  held: FileEntry[],
  wanted: FileCopy[],
): Promise<FileEntry[]> {
  const { signal, storage } = work;
  const originals = new Map(wanted.map((file) => [file.path, file]));
  return mapConcurrently(held, LOOKUPS_AT_ONCE, async (file) => {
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

/** What it takes to make the target's directory equal to the source's, but for the paths that are `spared`. */
export async function compare(
  work: Work,
  pairing: Pairing,
  spared: string[],
  options: CompareOptions,
  isMissing = false,
): Promise<Difference> {
  const { storage, signal } = work;
  const { intactThrough, onlyAdds } = options;
  const { to } = pairing;
  const entries = isMissing ? undefined : await listEntriesIfAny(storage, to);
  const names = entries?.map((entry) => entry.name) ?? [];
  let wanted = copiesOf(pairing.from, pairing.files, intactThrough !== undefined);
  let compared = entries ?? [];
  const unwanted: string[] = [];
  if (intactThrough !== undefined) {
    const wantedNames = new Set(wanted.map(({ path }) => firstSegmentOf(path)));
    const chosen = new Set(namesToMirror([...wantedNames], names, intactThrough));
    wanted = wanted.filter(({ path }) => chosen.has(firstSegmentOf(path)));
    compared = compared.filter(({ name }) => chosen.has(name) && wantedNames.has(name));
    // By name, since even an empty base hides rows.
    unwanted.push(...names.filter((name) => chosen.has(name) && !wantedNames.has(name)));
  }
  let held = await withGivenTimes(work, to, await expandEntries(storage, to, compared, signal), wanted);
  if (options.isSuspect) held = await withoutSuspectTimes(work, to, held, wanted);
  if (spared.length > 0) {
    const roots = new Set(spared);
    const isSpared = ({ path }: FileEntry): boolean => prefixesOf(path).some((prefix) => roots.has(prefix));
    wanted = [...wanted.filter((file) => !isSpared(file)), ...copiesOf(to, held.filter(isSpared), false)];
  }
  const plan = planMirror(wanted, held);
  const lengths = new Map(plan.copy.length > 0 ? held.map(({ path, length }) => [path, length]) : []);
  return {
    to,
    held: entries && new Set(names),
    copy: plan.copy.map((file) =>
      lengths.get(file.path) === file.length ? { ...file, twinUri: joinUri(to, file.path) } : file,
    ),
    removeFirst: plan.removeFirst,
    remove: onlyAdds ? [] : [...plan.remove, ...unwanted],
    heldBytes: bytesOf(held),
    wantedBytes: bytesOf(wanted),
  };
}
