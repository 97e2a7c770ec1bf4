import type { Listed } from "../history/facts.ts";
import { nameOf } from "../model/names.ts";
import type { Table } from "../model/objects.ts";
import { allIn } from "../model/packed.ts";
import { asDirectories, type Pairing } from "../model/pairings.ts";
import type { Place } from "../model/placement.ts";
import { extended } from "../support/extended.ts";
import type { Plan } from "./apply-plans.ts";
import type { CompareOptions } from "./compare.ts";
import type { TransferWork } from "./transfers.ts";

/**
 * The history is given the source's listings, and not what was done about them: another table on the same directory
 * may have done that already.
 */
export async function recordMirror(
  { history }: Pick<TransferWork, "history">,
  { table, place, arrangement }: CompareOptions & { table: Table; place: Place },
  pairings: Pairing[],
  plans: Plan[],
): Promise<void> {
  const draft = history.of(nameOf(table));
  const byPlace = new Map(plans.map((plan) => [plan.pairing.to, plan]));
  const loses = ({ leavingFiles, isLeftOut }: Plan): boolean => leavingFiles > 0 && !isLeftOut;
  // Only the history can tell the files that Skep put there from a stranger's.
  if (draft.kind === "change" && plans.some(loses)) await history.marksOf(nameOf(table));
  for (const pairing of pairings) {
    const { partition = "", to: directory, only, isPartial, files: found } = asDirectories(pairing, place.isExternal);
    const files = arrangement
      ? allIn(found).map((file) => extended(file, { path: arrangement.pathOnTarget(file.path) }))
      : found;
    const listed: Listed = { partition, directory, only, isAdded: isPartial || undefined, files };
    const plan = byPlace.get(pairing.to);
    if (plan && loses(plan)) draft.noteLoss(listed, "leaving" in plan ? plan.leaving : [], plan.leavingFiles);
    else if (plan?.copies) draft.note("written", { partitions: [partition] });
    // Where each side arranges its own files, only a new directory is the same on both. A listing with files that are
    // spared is older than they.
    if (arrangement && !pairing.isUnseen) draft.isPartial = true;
    else if (!pairing.spared?.length) draft.list(listed);
    await history.log?.makeRoom();
  }
}
