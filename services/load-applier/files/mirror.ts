import { mapConcurrently } from "../../../libs/async/concurrency.ts";
import type { Table } from "../../../libs/metastore/objects.ts";
import { lastOfEach } from "../../../libs/rules/distinct.ts";
import { keyOf, nameOf } from "../../../libs/rules/names.ts";
import { isMirrored, isPartitioned, kindOf } from "../../../libs/rules/table-kind.ts";
import { joinUri, parentOf } from "../../../libs/storage/uri.ts";
import { keepEqualFiles } from "../adoption/keep-equal-files.ts";
import type { Work } from "../context.ts";
import { keepAttributes } from "./attributes.ts";
import { type CompareOptions, compare, type Difference, type Pairing } from "./compare.ts";
import { claimOf } from "./directories.ts";
import { fetchFiles } from "./fetch.ts";
import { DIRECTORIES_AT_ONCE, promote } from "./promote.ts";
import { byRoot, checkPlaces } from "./roots.ts";

export interface MirrorOrder extends CompareOptions {
  /** The source's. */
  table: Table;
  /** Holds all the directories on the target. */
  root: string;
  /** The listings were made after this source event. */
  asOf: bigint;
  pairings: Pairing[];
}

async function applyBelow(
  { copies, signal, storage, urgency }: Work,
  root: string,
  plans: Difference[],
): Promise<void> {
  const remove = (pathsOf: (plan: Difference) => string[]): Promise<unknown> => {
    const uris = plans.flatMap((plan) => pathsOf(plan).map((path) => joinUri(plan.to, path)));
    return mapConcurrently(uris, DIRECTORIES_AT_ONCE, (uri) => storage.remove(uri));
  };
  const { groups, release } = await fetchFiles(copies, {
    root,
    groups: plans.map(({ copy }) => copy),
    urgency,
    signal,
  });
  try {
    await remove((plan) => plan.removeFirst);
    await promote(
      storage,
      root,
      plans.map(({ to, held }, index) => ({ to, held, files: groups[index] ?? [] })),
    );
  } finally {
    release();
  }
  await remove((plan) => plan.remove);
}

async function apply(work: Work, root: string, plans: Difference[]): Promise<void> {
  for (const [own, group] of byRoot(work, root, plans, ({ to }) => to)) await applyBelow(work, own, group);
}

/** One look at a new table's directory spares a listing for each of its partitions. */
async function lackParent({ storage }: Work, places: string[]): Promise<boolean> {
  const [parent, other] = new Set(places.map(parentOf));
  if (places.length < 3 || parent === undefined || other !== undefined) return false;
  return (await storage.status(parent)) === undefined;
}

/** Makes directories equal to the source's, copying only what differs. False if nothing did. */
export function mirror(work: Work, order: MirrorOrder): Promise<boolean> {
  const { brake, freshness, origins, paths, policy } = work;
  const { table, root, asOf } = order;
  // Partitions may share a directory.
  const pairings = lastOfEach(order.pairings, ({ to }) => to);
  const places = pairings.map(({ to }) => to);
  const reading = { table: keyOf(nameOf(table)), asOf };
  const mayBeShared = kindOf(table) === "external";
  return paths.run(places.map(claimOf), async () => {
    await checkPlaces(work, root, places);
    const areMissing = await lackParent(work, places);
    const compared = await mapConcurrently(pairings, DIRECTORIES_AT_ONCE, async (pairing) => {
      const spared = mayBeShared ? freshness.newerThan(pairing.to, reading) : [];
      if (spared.includes("")) return [];
      const plan = await compare(work, pairing, spared, order, areMissing);
      return [policy.adopt || !origins.homes.isEmpty ? { ...plan, copy: await keepEqualFiles(work, plan.copy) } : plan];
    });
    const plans = compared.flat();
    // Another table on the same directory may have changed its size.
    if (plans[0] && isMirrored(table) && !isPartitioned(table)) brake.correct(nameOf(table), plans[0].heldBytes);
    const differs = plans.some(({ copy, remove }) => copy.length + remove.length > 0);
    if (differs && isMirrored(table)) {
      const before = plans.reduce((sum, { heldBytes }) => sum + heldBytes, 0);
      const after = plans.reduce((sum, { wantedBytes }) => sum + wantedBytes, 0);
      await brake.resizing(nameOf(table), { before, after }, () => apply(work, root, plans));
      await keepAttributes(work, root, pairings, "directories");
    } else if (differs) await apply(work, root, plans);
    if (mayBeShared) for (const { to } of plans) freshness.record(to, reading);
    return differs;
  });
}
