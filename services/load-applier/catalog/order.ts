import type { Table } from "../../../libs/metastore/objects.ts";
import { kindOf } from "../../../libs/rules/table-kind.ts";
import type { Context } from "../context.ts";

/** With `externalOrder: metadata-first`, an external table's metadata is written before its files are copied. */
export async function inOrder(
  { policy }: Context,
  table: Table,
  data: () => Promise<unknown>,
  metadata: () => Promise<unknown>,
): Promise<void> {
  const steps = policy.isMetadataFirst && kindOf(table) === "external" ? [metadata, data] : [data, metadata];
  for (const step of steps) await step();
}
