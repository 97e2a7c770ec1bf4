// Some tables look like plain directories, and are read through files that name others. A copy of the directory alone
// then reads the source's files, or no rows.

import type { Table } from "../../model/objects.ts";
import { sparkProviderOf } from "../../model/tables.ts";
import { joinUri } from "../../support/uri.ts";
import type { DependenceParts } from "../logged-source.ts";
import { loggedSourceOf } from "../logged-sources.ts";

/** Says why the table's replica does not read the same without the source, if it does not. */
export async function describeDependence(parts: DependenceParts, table: Table): Promise<string | undefined> {
  const { storage } = parts;
  const [location, logged] = [table.sd?.location, loggedSourceOf(table)];
  if (!location || (!logged && sparkProviderOf(table) === undefined)) return undefined;
  if ((await storage.status(location))?.kind !== "directory") return undefined;
  if (logged) return logged.describeDependence(parts, location, table);
  if (!(await storage.status(joinUri(location, "_spark_metadata")))) return undefined;
  return "Spark reads it through _spark_metadata, which names the files on the source. Copy its rows into a plain table or an Iceberg table, or exclude it.";
}
