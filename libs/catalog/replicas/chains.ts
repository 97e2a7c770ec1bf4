import type { EventBody } from "../event.ts";
import { INSTALLED, LAST_ID } from "./bookkeeping.ts";
import { sourceKindOf } from "./replica-tables.ts";

/** Whether the event shows that a policy further up a chain has made the table or its first partitions, or has ended a resync of it. */
export function isInstalledBySkep(body: EventBody): boolean {
  if (body.kind === "CreateTable") return sourceKindOf(body.table) !== undefined;
  if (body.kind === "AddPartitions") {
    // A partition that an event adds is later than its table.
    const made = sourceKindOf(body.table) && body.table.parameters?.get(LAST_ID);
    return made !== undefined && body.partitions.some(({ parameters }) => parameters?.get(LAST_ID) === made);
  }
  if (body.kind !== "AlterTable") return false;
  const installed = body.table.parameters?.get(INSTALLED);
  return installed !== undefined && installed !== body.before.parameters?.get(INSTALLED);
}
