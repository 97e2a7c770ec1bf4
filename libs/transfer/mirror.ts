import { commitLogOf, isListedByPartition } from "../model/commit-logs/logged-tables.ts";
import { isMissingDirectory, isTransient, selfIn } from "../model/manifest.ts";
import { keyOf, nameOf } from "../model/names.ts";
import type { Table } from "../model/objects.ts";
import { allIn, countOf, isPacked } from "../model/packed.ts";
import type { Pairing } from "../model/pairings.ts";
import { asDirectories, homeOf } from "../model/pairings.ts";
import { mappingInto } from "../model/paths.ts";
import type { Place } from "../model/placement.ts";
import { targetDatabaseOf } from "../model/scope.ts";
import { listHeld } from "../storage/manifests.ts";
import { TooManyFiles } from "../storage/requests.ts";
import { mapConcurrently } from "../support/async/concurrency.ts";
import { lastOfEach } from "../support/distinct.ts";
import { joinUri, parentOf, pathBelow } from "../support/uri.ts";
import { applyPlans, type Plan, type Unreadable } from "./apply-plans.ts";
import { mirrorWithLog } from "./commits.ts";
import { type Arrangement, type CompareOptions, compare, type Difference } from "./compare.ts";
import { digestOfListing } from "./equal-directories.ts";
import { compareLarge, type LargeDifference } from "./large-directory.ts";
import { checkNotOverwritten } from "./overwritten.ts";
import { claimOf } from "./path-claims.ts";
import { DIRECTORIES_AT_ONCE } from "./publish.ts";
import { recordMirror } from "./record-mirror.ts";
import { byRoot, checkPlaces, rootFor } from "./roots.ts";
import type { TransferWork } from "./transfers.ts";

export interface MirrorOrder extends CompareOptions {
  /** The source's. */
  table: Table;
  place: Place;
  /** The listings were made after this source event. */
  asOf: bigint;
  pairings: Pairing[];
  /** Hears of files that cannot be read, which then cost only themselves. Without it, such a file fails the mirror. */
  onUnreadable?(found: Unreadable): void;
  /** A sweep that nobody asked for. It passes over most directories whose listing is as before. */
  isRoutine?: boolean;
  /** If the copies have other paths than their originals. Unlike with an arrangement, they are all that is there. */
  pathOnTarget?(path: string): string;
}

/** A location at which the source has nothing, and how many files the replica has for it. */
export interface Absence {
  location: string;
  heldFiles: number;
}

/** One look at a new table's directory spares a listing for each of its partitions. */
async function lackParent({ storage }: Pick<TransferWork, "storage">, places: string[]): Promise<boolean> {
  const [parent, other] = new Set(places.map(parentOf));
  if (places.length < 3 || parent === undefined || other !== undefined) return false;
  return (await storage.status(parent)) === undefined;
}

/** Nothing is removed for these: the replica may have the only copy. */
export function findAbsences(
  { signal, storage }: Pick<TransferWork, "signal" | "storage">,
  pairings: Pairing[],
): Promise<Absence[]> {
  const missing = pairings.filter(({ files }) => isMissingDirectory(files));
  return mapConcurrently(missing, DIRECTORIES_AT_ONCE, async ({ from, to }) => ({
    location: from,
    heldFiles: countOf(await listHeld(storage, to, signal)),
  }));
}

async function compareAnySize(
  work: TransferWork,
  pairing: Pairing,
  spared: string[],
  options: CompareOptions,
  isMissing: boolean,
): Promise<Difference | LargeDifference> {
  if (pairing.isPartial) await checkNotOverwritten(work, pairing);
  if (isPacked(pairing.files)) return compareLarge(work, pairing, spared, options);
  return compare(work, pairing, spared, options, isMissing).catch((error: unknown) => {
    if (!(error instanceof TooManyFiles) || options.arrangement || pairing.only || pairing.isPartial) throw error;
    return compareLarge(work, pairing, spared, options);
  });
}

/** Makes directories equal to the source's, copying only what differs. False if nothing did. */
export async function mirror(work: TransferWork, order: MirrorOrder): Promise<boolean> {
  const { table, place, pairings } = order;
  const [log, name, [pairing]] = [commitLogOf(table), nameOf(table), pairings];
  if (!log || !pairing || pairing.isUnseen || pairing.isPartial || selfIn(pairing.files))
    return mirrorAtOnce(work, order);
  const outcome = await mirrorWithLog(work, {
    ...{ name, log, pairing },
    root: rootFor(work, place.root, pairing.to),
    claim: async () =>
      place.isExternal ? work.claims.take(pairing.to, targetDatabaseOf(work.policy, name.database)) : undefined,
    mirror: (spared, onlyAdds) =>
      mirrorAtOnce(work, {
        ...order,
        pairings: [{ ...pairing, spared: [...(pairing.spared ?? []), ...spared] }],
        onlyAdds,
        isRoutine: order.isRoutine && spared.length === 0,
        // A commit must not be shown without one of its files.
        onUnreadable: undefined,
      }),
  });
  // The history must then look at the replica itself.
  if (outcome === "outdated") work.history.of(name).isPartial = true;
  return outcome === true;
}

function mirrorAtOnce(work: TransferWork, order: MirrorOrder): Promise<boolean> {
  const { brake, claims, equalDirectories, freshness, paths, permissions, policy } = work;
  const { table, place, asOf } = order;
  const { root, isExternal } = place;
  const name = nameOf(table);
  const present = order.pairings.filter(({ files }) => !isMissingDirectory(files));
  // Partitions may share a directory.
  const distinct = lastOfEach(present, ({ to }) => to);
  const pairings = distinct.filter(
    (one) => !(order.isRoutine && equalDirectories.maySkip(one.to, digestOfListing(one))),
  );
  const places = pairings.map(({ to }) => to);
  const reading = { table: keyOf(name), asOf };

  const homes = homeOf(table, place);
  const { pathOnTarget } = order;
  const renaming: Arrangement | undefined = pathOnTarget && {
    pathOnTarget,
    namesToMirror: (wanted, held) => [...wanted, ...held.filter((one) => !isTransient(one))],
  };
  const options: CompareOptions = {
    ...order,
    arrangement: order.arrangement ?? renaming,
    beforeRetiming: (file, to) => work.history.retiming(name, file, to),
  };

  return paths.run(places.map(claimOf), async () => {
    await checkPlaces(work, root, places);
    if (isExternal)
      for (const { to } of [...homes, ...pairings]) await claims.take(to, targetDatabaseOf(policy, name.database));
    const areMissing = await lackParent(work, places);
    const compared = await mapConcurrently(pairings, DIRECTORIES_AT_ONCE, async (pairing) => {
      const remember = equalDirectories.forget(pairing.to);
      const spared = [...(isExternal ? freshness.newerThan(pairing.to, reading) : []), ...(pairing.spared ?? [])];
      if (spared.includes("")) return [];
      const plan = await compareAnySize(work, asDirectories(pairing, isExternal), spared, options, areMissing);
      const isWhole = spared.length === 0 && !pairing.isPartial && !order.arrangement;
      return [{ ...plan, pairing, remember: isWhole ? () => remember(digestOfListing(pairing)) : undefined }];
    });
    const plans: Plan[] = compared.flat();
    // Another table on the same directory may have changed its size.
    if (plans[0] && !order.arrangement && !plans[0].pairing.isPartial && !isListedByPartition(table))
      brake.correct(name, plans[0].heldBytes);

    const differs = plans.some(({ copies, removes }) => copies || removes);
    // Before Hudi 1.0 a log file grows by appends, and a reader that missed it would give older rows.
    const leavesNoGap = commitLogOf(table) !== undefined;
    const change = async (): Promise<void> => {
      for (const home of homes) if (plans.some(({ to }) => pathBelow(home.to, to))) await permissions.enter(home, true);
      // Publishing leaves a root's permissions alone, but a root of `paths` stands for a directory of the source.
      for (const { pairing, to } of plans)
        if (to === pairing.to && mappingInto(policy, to)?.to === to) await permissions.enter(pairing, true);
      for (const [own, group] of byRoot(work, root, plans, ({ to }) => to))
        await applyPlans(
          work,
          { root: own, name: keyOf(name), onUnreadable: order.onUnreadable, isSuspect: order.isSuspect, leavesNoGap },
          group,
        );
    };
    if (differs && !order.onlyAdds) {
      const before = plans.reduce((sum, { heldBytes }) => sum + heldBytes, 0);
      const after = plans.reduce((sum, { wantedBytes }) => sum + wantedBytes, 0);
      await brake.resizing(name, { before, after }, change);
    } else if (differs) await change();
    for (const { pairing, remember } of plans.filter(({ isUnfinished }) => !isUnfinished)) {
      const paths = pairing.isPartial ? allIn(pairing.files).map(({ path }) => path) : [""];
      if (isExternal) for (const path of paths) freshness.record(joinUri(pairing.to, path), reading);
      remember?.();
    }
    const asOnTarget = (pairing: Pairing): Pairing =>
      pathOnTarget
        ? { ...pairing, files: allIn(pairing.files).map((file) => ({ ...file, path: pathOnTarget(file.path) })) }
        : pairing;
    await recordMirror(work, order, present.map(asOnTarget), plans);
    return differs;
  });
}
