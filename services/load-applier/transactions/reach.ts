import type { Metastore } from "../../../libs/metastore/metastore.ts";
import type { TableName } from "../../../libs/metastore/objects.ts";

/** Each costs a few calls. Beyond this, making the table again is likely to be quicker. */
const MAX_STEPS = 100_000n;

/**
 * Whether the target can make `cut` the table's highest write id. No Hive can go back. Hive 3 can skip ahead only on
 * a table that has had none, and otherwise needs a transaction for each.
 */
export async function canReach(target: Metastore, onTarget: TableName, cut: bigint): Promise<boolean> {
  const allocated = await target.highestAllocatedWriteId(onTarget);
  if (allocated > cut) return false;
  return allocated === 0n || cut - allocated <= MAX_STEPS || (await target.generation()) === 4;
}
