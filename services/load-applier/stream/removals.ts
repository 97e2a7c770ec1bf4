import type { Change } from "../../../libs/messages/change.ts";
import { bytesOf } from "../../../libs/rules/manifest.ts";
import { keyOf, nameFromKey, nameOf } from "../../../libs/rules/names.ts";
import { isPartitioned, purgesOnDrop } from "../../../libs/rules/table-kind.ts";
import { isDue } from "../apply-change.ts";
import type { Context } from "../context.ts";
import type { Removal } from "../state/brake.ts";

/** All the replicas of a database, but for those that are `kept`. */
export function removalsIn({ ledger }: Context, database: string, kept: string[] = []): Removal[] {
  const keep = new Set(kept);
  return ledger.holdings
    .keys()
    .map(nameFromKey)
    .filter((name) => name.database === database && !keep.has(name.table ?? ""))
    .map((name) => ({ name, tables: 1, bytes: 0 }));
}

/** What a batch is seen to remove, or to add in its place, before any of it is applied. */
export function removalsOf(context: Context, changes: Change[]): Removal[] {
  const { brake, ledger } = context;
  const removals = new Map<string, Removal>();
  for (const change of changes) {
    if (change.kind !== "DropTable" && change.kind !== "CreateTable" && change.kind !== "Sweep") continue;
    const name = nameOf(change.table);
    if (!isDue(ledger, change, name)) continue;
    const held = brake.bytesOf(name);
    const count = held === undefined ? 0 : 1;
    const leaves = (tables: number, bytes: number): unknown =>
      removals.set(keyOf(name), { name, tables: count - tables, bytes: (held ?? 0) - bytes });
    if (change.kind === "DropTable") leaves(0, purgesOnDrop(change.table) ? 0 : (held ?? 0));
    else if (change.kind === "CreateTable") leaves(1, bytesOf(change.files ?? []));
    else if (!isPartitioned(change.table) && change.directories[0]) leaves(count, bytesOf(change.directories[0].files));
  }
  return [...removals.values()];
}
