// Some tables look like plain directories, and are read through files that name others. A copy of the directory alone
// then reads the source's files, or no rows.

import type { Table } from "../../model/objects.ts";
import { isPartitioned, sparkProviderOf } from "../../model/tables.ts";
import type { Storage } from "../../storage/storage.ts";
import { StorageError } from "../../support/errors/storage-error.ts";
import { joinUri } from "../../support/uri.ts";
import { namesAbsolutePaths } from "./delta-paths.ts";

const REMEDY = "Copy its rows into a plain table or an Iceberg table, or exclude it.";

async function describeDelta(storage: Storage, location: string): Promise<string | undefined> {
  try {
    if (!(await namesAbsolutePaths(storage, location))) return undefined;
    return `It is a Delta table whose log names files on the source, as a shallow clone's does. ${REMEDY}`;
  } catch (error) {
    if (error instanceof StorageError) throw error;
    // The parser's own message would quote the log, which holds values of rows.
    return "Its Delta log cannot be decoded, so it may name files on the source. Check that Spark can read the table there.";
  }
}

/** Says why the table's replica does not read the same without the source, if it does not. */
export async function describeDependence(storage: Storage, table: Table): Promise<string | undefined> {
  const { inputFormat = "", location } = table.sd ?? {};
  const provider = sparkProviderOf(table);
  if (isPartitioned(table) && /\b(hudi|hoodie)\b/.test(`${provider} ${inputFormat}`))
    return `It is a partitioned Hudi table, and its replica lacks the timeline in .hoodie. ${REMEDY}`;
  if (provider === undefined || !location) return undefined;
  if (provider === "delta") return describeDelta(storage, location);
  if (
    (await storage.status(location))?.kind !== "directory" ||
    !(await storage.status(joinUri(location, "_spark_metadata")))
  )
    return undefined;
  return `Spark reads it through _spark_metadata, which names the files on the source. ${REMEDY}`;
}
