import type { Table, TableName } from "../../../libs/metastore/objects.ts";
import { least } from "../../../libs/rules/ids.ts";
import { nameOf } from "../../../libs/rules/names.ts";
import { kindOf } from "../../../libs/rules/table-kind.ts";
import { BOOTSTRAP_REASON } from "../../../libs/state/layout.ts";
import type { Context } from "../context.ts";

export interface UnfinishedWrites {
  /** The write id below the first that is open or aborted. */
  intactThrough: bigint;
  hasOpen: boolean;
}

/**
 * For a table that Skep did not make. An aborted id may have files here, or may have committed on the source, and any
 * later snapshot would make it valid without a look. Undefined if it has none.
 */
export async function unfinishedWritesOf({ target }: Context, table: Table): Promise<UnfinishedWrites | undefined> {
  if (kindOf(table) !== "transactional") return undefined;
  const { open, aborted } = await target.writeIds(nameOf(table));
  const [first, ...others] = [...open, ...aborted];
  if (first === undefined) return undefined;
  return { intactThrough: others.reduce((lowest, id) => least(lowest, id), first) - 1n, hasOpen: open.length > 0 };
}

export function distrustUnfinished({ ledger }: Context, name: TableName, { intactThrough }: UnfinishedWrites): void {
  ledger.markDirty(name, `${BOOTSTRAP_REASON} It has write ids that are open or aborted.`, { keepsWrites: true });
  ledger.limitIntactThrough(name, intactThrough);
}
