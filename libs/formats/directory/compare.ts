import { countedOnce, withTimes } from "../../comparison/change-times.ts";
import { type Difference, strayProperties } from "../../comparison/difference.ts";
import { checkNotVanished, type Mismatch, mismatchesIn, type Pairing, summarize } from "../../comparison/files.ts";
import type { Sides } from "../../comparison/sides.ts";
import { isMissingDirectory } from "../../model/manifest.ts";
import type { Table } from "../../model/objects.ts";
import { countOf, isPacked, type Manifest, partsFor } from "../../model/packed.ts";
import { asDirectories } from "../../model/pairings.ts";
import { isExternal } from "../../model/tables.ts";
import { listHeld } from "../../storage/manifests.ts";
import { joinUri } from "../../support/uri.ts";
import type { CompareFormat } from "../compare-format.ts";
import { listDirectory } from "../listing.ts";
import { describeDependence } from "./dependence.ts";

// What is kept equal file for file, and can change on the source with no event: the directories of tables without
// transactions, schema files and jars.

const MAX_LACKING = 100;

type Listed = { files: Manifest; only?: string };

/** Without `to`, the target has no place for it yet. */
async function compareMirrored(
  sides: Sides,
  given: Omit<Pairing, "to"> & { to: string | undefined },
  source: Table,
): Promise<Difference[]> {
  const { signal, storage } = sides;
  const files = await listDirectory(storage, source, given.from, signal);
  const found = given.to === undefined ? [] : await listHeld(storage, given.to, signal);
  if (isMissingDirectory(files)) {
    checkNotVanished(given.from, found);
    return [];
  }
  const {
    files: wanted,
    only,
    ...pairing
  } = asDirectories<Pairing & Listed>({ ...given, to: given.to ?? given.from, files }, isExternal(source));
  const { from } = pairing;
  const mismatches: Mismatch[] = [];
  let newest = 0;
  for (const part of partsFor(wanted, found)) {
    if (isPacked(wanted)) await sides.clock.sleep(0, signal);
    const listed = part.of(wanted);
    const held = part
      .of(found)
      .map((file) => (only === undefined ? file : { ...file, path: file.path ? `${only}/${file.path}` : only }));
    for (const mismatch of await mismatchesIn(sides, pairing, listed, held)) mismatches.push(mismatch);
    newest = listed.reduce((latest, { modifiedAt }) => Math.max(latest, modifiedAt), newest);
  }
  if (mismatches.length === 0) return [];
  // With none of the target's files left, the whole directory may have been swapped for another.
  const mayBeMoved = countOf(found) > 0 && mismatches.filter((one) => one.held).length === countOf(found);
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

export const compareDirectoryTable: CompareFormat = async (sides, source) => ({
  differences: strayProperties("", await describeDependence(sides, source)),
  compareDirectory: (directory) => compareMirrored(sides, directory, source),
});
