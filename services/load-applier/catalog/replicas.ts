import { LAST_ID, numberIn } from "../../../libs/catalog/replicas/bookkeeping.ts";
import { isOfSameKind, isOwnedTable } from "../../../libs/catalog/replicas/replica-tables.ts";
import { placeOf } from "../../../libs/formats/target.ts";
import { NeedsResync, Refused } from "../../../libs/model/failures.ts";
import { keyOf, nameOf } from "../../../libs/model/names.ts";
import type { Table, TableName } from "../../../libs/model/objects.ts";
import { targetNameOf } from "../../../libs/replica/placement.ts";
import type { Replica } from "../../../libs/replica/tables.ts";
import type { Context } from "../context.ts";
import { ensureBase } from "../history/bases.ts";

/** The policy's own table for that source name. Undefined if there is none, or the table there is another's. */
export async function findOwned(
  context: Pick<Context, "databases" | "policy" | "target">,
  name: TableName,
): Promise<Table | undefined> {
  if (!context.databases.has(name.database)) return undefined;
  const table = await context.target.table(targetNameOf(context, name));
  return table && isOwnedTable(table, context.policy.name) ? table : undefined;
}

/** The same, for a name that is to be written: another's table there is refused. */
export async function claimName(
  context: Pick<Context, "databases" | "policy" | "target">,
  name: TableName,
): Promise<Table | undefined> {
  const onTarget = targetNameOf(context, name);
  if (!context.databases.has(name.database)) {
    throw new Refused(`The target has no replica of its database, ${name.database}.`, "See that one in `skep status`.");
  }
  const table = await context.target.table(onTarget);
  if (table === undefined || isOwnedTable(table, context.policy.name)) return table;
  throw new Refused(
    `The target has a table ${keyOf(onTarget)} that the policy ${context.policy.name} did not make.`,
    "Rename it there, or exclude the name from the policy.",
  );
}

/** The table that an event changes. In a stream without gaps it is there, and not ahead of the event. */
export async function replicaFor(
  context: Context,
  source: Table,
  eventId: bigint,
  checksBase = false,
): Promise<Replica> {
  const table = await claimName(context, nameOf(source));
  if (table === undefined) throw new NeedsResync("It is missing on the target.");
  if (!isOfSameKind(table, source)) throw new NeedsResync("The target has it as another kind of table.");
  if ((numberIn(table, LAST_ID) ?? 0n) > eventId) throw new NeedsResync("The target's copy is ahead of its watermark.");
  await ensureBase(context, nameOf(source), table, checksBase);
  return { source, name: nameOf(table), table, place: await placeOf(context, source, table) };
}
