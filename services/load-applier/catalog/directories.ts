import type { Change } from "../../../libs/messages/change.ts";
import { keyOf, nameOf } from "../../../libs/rules/names.ts";
import { normalizeUri } from "../../../libs/storage/uri.ts";
import type { Work } from "../context.ts";
import { NeedsSnapshot } from "../failures.ts";
import { keepAttributes } from "../files/attributes.ts";
import { mirror } from "../files/mirror.ts";
import { heldPartitions, homeOf } from "./partitions.ts";
import { replicaFor } from "./replicas.ts";

/** Brings the files of a non-transactional table's directories up to date. */
export async function mirrorFiles(work: Work, change: Change<"MirrorFiles" | "Sweep">): Promise<void> {
  const { table, directories, eventId } = change;
  const replica = await replicaFor(work, table, eventId);
  const { place } = replica;
  if (place === undefined) return;
  const held = await heldPartitions(work, replica, directories.map(({ partition }) => partition).filter(Boolean));
  const pairings = directories.map(({ partition, location, files }) => {
    const to = place.directoryOf(partition, location);
    const owner = partition === "" ? replica.table : held.get(partition);
    // An insert into a partition that a later event drops was given no listing, so this one must be there.
    if (!owner?.sd?.location || normalizeUri(owner.sd.location) !== to) {
      throw new NeedsSnapshot(
        `${partition ? `Its partition ${partition}` : "It"} is missing or misplaced on the target.`,
      );
    }
    return { from: location, to, files };
  });
  const { root } = place;
  await mirror(work, { table, root, asOf: change.kind === "Sweep" ? change.begunAt : eventId, pairings });
  if (change.kind === "Sweep") await keepAttributes(work, root, [...homeOf(table, place), ...pairings], "and files");
}

export async function applySweep(work: Work, change: Change<"Sweep">): Promise<void> {
  const { notes, sweeps } = work.ledger;
  const key = keyOf(nameOf(change.table));
  await mirrorFiles(work, change);
  if (sweeps.get(key) !== change.round) sweeps.set(key, change.round);
  if (change.problem !== null) notes.set(key, { kind: "incomplete", reason: change.problem });
  else if (change.part === 0) notes.delete(key);
}
