// Compares and mirrors a directory of too many files to hold at once, a part of its paths at a time.

import type { FileCopy } from "../bus/messages/copy.ts";
import { bytesOf, directoriesOf, type FileEntry, isMissingDirectory, selfIn } from "../model/manifest.ts";
import { type Manifest, type Part, pack, partsFor, unpack } from "../model/packed.ts";
import type { Pairing } from "../model/pairings.ts";
import { listHeld, listLocation } from "../storage/manifests.ts";
import { STORAGE_CALLS_AT_ONCE } from "../support/async/budgets.ts";
import { mapConcurrently } from "../support/async/concurrency.ts";
import { hasFault } from "../support/errors/storage-error.ts";
import { extended } from "../support/extended.ts";
import { joinUri } from "../support/uri.ts";
import { type CompareOptions, isUpToDate, planFiles, refuseOthersBase, type Totals, withSpared } from "./compare.ts";
import { copiesOf, Fetched, type Order } from "./fetch.ts";
import { EVERY_NAME, moveFiles, publish } from "./publish.ts";
import type { Remover } from "./remove.ts";
import type { TransferWork } from "./transfers.ts";

/** So that the copiers have the next part's tasks while one is being published. */
const PARTS_AT_ONCE = 2;
const REASONS_KEPT = 10;

export interface LargeDifference extends Totals {
  to: string;
  removeFirst: string[];
  /** `copy` is of FileCopy, `remove` of paths, and `replaced` of FileEntry. */
  parts: { part: Part; copy: Buffer; bytes: number; remove: Buffer; replaced: Buffer }[];
}

export interface UnreadableFiles {
  count: number;
  /** Of the first few. */
  reasons: string[];
}

export type Transfer = Pick<Order, "root" | "name" | "leavesOutUnreadable">;

export async function compareLarge(
  work: TransferWork,
  { from, to, files }: Pairing,
  spared: string[],
  options: CompareOptions,
): Promise<LargeDifference> {
  const { clock, signal, storage } = work;
  const found = await listLocation(storage, to, signal);
  const held = selfIn(found) ? [] : found;
  const parts = partsFor(files, held);
  const directories = { wanted: new Set<string>(), held: new Set<string>() };
  for (const part of parts) {
    await clock.sleep(0, signal);
    const listed = part.of(held);
    directoriesOf(listed, directories.held);
    directoriesOf(withSpared(part.of(files), listed, spared), directories.wanted);
  }
  refuseOthersBase(to, directories);

  const removeFirst = selfIn(found) && !isMissingDirectory(found) ? [""] : [];
  const totals = {
    ...{ heldBytes: 0, wantedBytes: 0, copies: false, removes: removeFirst.length > 0, replaces: false },
    ...{ leavingFiles: removeFirst.length, leavingBytes: selfIn(found)?.length ?? 0 },
  };
  const packed = await mapConcurrently(parts, 1, async (part) => {
    await clock.sleep(0, signal);
    const own = { wanted: directories.wanted, held: [...directories.held].filter(part.has) };
    const plan = await planFiles(work, to, copiesOf(from, part.of(files)), part.of(held), spared, options, own);
    for (const path of plan.removeFirst) removeFirst.push(path);
    for (const total of ["heldBytes", "wantedBytes", "leavingFiles", "leavingBytes"] as const)
      totals[total] += plan[total];
    for (const fact of ["copies", "removes", "replaces"] as const) totals[fact] ||= plan[fact];
    const copied = new Set(plan.replaces ? plan.copy.map(({ path }) => path) : []);
    const replaced = pack(plan.leaving.filter(({ path }) => copied.has(path)));
    return { part, copy: pack(plan.copy), bytes: bytesOf(plan.copy), remove: pack(plan.remove), replaced };
  });
  return { ...totals, to, removeFirst, parts: packed };
}

/** Copies into `directory` what each part needs, but for the files that it `has`. */
async function copyParts(
  work: TransferWork,
  transfer: Transfer & Pick<Order, "unseenPlaces">,
  { parts }: LargeDifference,
  directory: string,
  has: Manifest,
): Promise<UnreadableFiles> {
  const { copies, signal, urgency } = work;
  const unreadable: UnreadableFiles = { count: 0, reasons: [] };
  await copies.meters.during(transfer.name, async (meter) => {
    const waiting = new Set(parts);
    for (const { bytes } of waiting) meter.bytesLeft += bytes;
    const copyPart = async (one: LargeDifference["parts"][number]): Promise<void> => {
      const wanted = unpack<FileCopy>(one.copy);
      const held = new Map(
        one.part.of(has).map((file) => [file.path, extended(file, { uri: joinUri(directory, file.path) })]),
      );
      const lacking = await mapConcurrently(wanted, STORAGE_CALLS_AT_ONCE, async (file) => {
        const copy = held.get(file.path);
        return copy && (await isUpToDate(work, file, copy)) ? [] : [file];
      });
      waiting.delete(one);
      meter.bytesLeft -= one.bytes;
      const fetched = await Fetched.fetch(copies, { ...transfer, groups: [lacking.flat()], urgency, signal });
      unreadable.count += fetched.unreadable.flat().length;
      unreadable.reasons = [...unreadable.reasons, ...fetched.unreadable.flat()].slice(0, REASONS_KEPT);
      const publication = { to: directory, files: fetched.groups.flat(), held: EVERY_NAME };
      await publish(work, fetched, [publication]).finally(() => fetched.release());
    };
    await mapConcurrently(parts, PARTS_AT_ONCE, copyPart).finally(() => {
      for (const { bytes } of waiting) meter.bytesLeft -= bytes;
    });
  });
  return unreadable;
}

function removePaths(remover: Remover, to: string, paths: string[]): Promise<void> {
  return remover.remove(paths.map((path) => joinUri(to, path)));
}

/** Readers must not see old and new files side by side for as long as the copying takes, so the new ones wait aside. */
async function overwrite(
  work: TransferWork,
  transfer: Transfer,
  plan: LargeDifference,
  beginRemoving: () => Promise<Remover>,
): Promise<UnreadableFiles> {
  const { copies, signal, storage } = work;
  const { to, parts } = plan;
  const aside = await copies.keepAside(transfer, to);
  try {
    const unreadable = await copyParts(work, transfer, plan, aside.uri, await listHeld(storage, aside.uri, signal));
    if (unreadable.count > 0) return unreadable;
    const remover = await beginRemoving();
    await removePaths(remover, to, plan.removeFirst);
    for (const { copy, replaced } of parts) {
      const files = unpack<FileCopy>(copy).map((file) => extended(file, { at: joinUri(aside.uri, file.path) }));
      const beforeReplacing = remover.replacing(to, unpack(replaced));
      await moveFiles(work, transfer.root, { to, files, held: EVERY_NAME, beforeReplacing });
    }
    for (const { remove } of parts) await removePaths(remover, to, unpack(remove));
    aside.letGo(true);
    return unreadable;
  } catch (error) {
    // What an earlier listing left there is in the way.
    if (hasFault(error, "exists")) aside.letGo(true);
    throw error;
  } finally {
    aside.letGo(false);
  }
}

export async function applyLarge(
  work: TransferWork,
  transfer: Transfer,
  plan: LargeDifference,
  { isUnseen }: Pairing,
  beginRemoving: () => Promise<Remover>,
): Promise<UnreadableFiles> {
  const { to, parts, copies, removes, replaces } = plan;
  if (copies && (removes || replaces) && !isUnseen) return overwrite(work, transfer, plan, beginRemoving);
  // No reader looks here yet, or nothing is copied, so all that goes may go first.
  const remover = await beginRemoving();
  await removePaths(remover, to, plan.removeFirst);
  for (const { remove, replaced } of parts)
    await removePaths(remover, to, [...unpack<string>(remove), ...unpack<FileEntry>(replaced).map(({ path }) => path)]);
  return copyParts(work, { ...transfer, unseenPlaces: [isUnseen ? to : undefined] }, plan, to, []);
}
