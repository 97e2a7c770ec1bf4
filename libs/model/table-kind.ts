import type { Table } from "./objects.ts";

export type TableKind = "view" | "external" | "managed" | "transactional" | "iceberg";

export function isOn(table: Table, parameter: string): boolean {
  const value = table.parameters?.get(parameter) ?? table.parameters?.get(parameter.toUpperCase());
  return value?.toLowerCase() === "true";
}

/** Its files go to their own paths below the base directory, where other tables may use them too. */
export const isExternalKind = (kind: string | undefined): boolean => kind === "external" || kind === "iceberg";

/** Hive 4 turns a plain CREATE TABLE into an external table that purges, so that counts as external. */
export function kindOf(table: Table): TableKind {
  if (/^ICEBERG(-VIEW)?$/i.test(table.parameters?.get("table_type") ?? "")) return "iceberg";
  if (table.tableType === "VIRTUAL_VIEW") return "view";
  if (isOn(table, "transactional")) return "transactional";
  return table.tableType === "EXTERNAL_TABLE" || isOn(table, "external") ? "external" : "managed";
}
