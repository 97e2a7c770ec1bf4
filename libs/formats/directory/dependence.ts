// Some tables look like plain directories, and are read through files that name others. A copy of the directory alone
// then reads the source's files, or no rows.

import { text } from "node:stream/consumers";
import { commitPathOf } from "../../model/delta-log.ts";
import type { Table } from "../../model/objects.ts";
import { isPartitioned } from "../../model/tables.ts";
import type { Storage } from "../../storage/storage.ts";
import { joinUri } from "../../support/uri.ts";

const COMMIT_BYTES_READ = 1024 * 1024;
const ABSOLUTE_PATH = /"path"\s*:\s*"(?:[a-z][a-z0-9+.-]*:)?\//i;
const REMEDY = "Copy its rows into a plain table or an Iceberg table, or exclude it.";

async function isShallowClone(storage: Storage, location: string): Promise<boolean> {
  const uri = joinUri(location, commitPathOf(0));
  const length = Math.min((await storage.status(uri))?.length ?? 0, COMMIT_BYTES_READ);
  const lines = length > 0 ? (await text(storage.read(uri, undefined, { offset: 0, length }))).split("\n") : [];
  return lines.some((line) => /^\s*\{\s*"add"/.test(line) && ABSOLUTE_PATH.test(line));
}

/** Says why the table's replica does not read the same without the source, if it does not. */
export async function describeDependence(storage: Storage, table: Table): Promise<string | undefined> {
  const { inputFormat = "", location } = table.sd ?? {};
  const provider = table.parameters?.get("spark.sql.sources.provider")?.toLowerCase();
  if (isPartitioned(table) && /\b(hudi|hoodie)\b/.test(`${provider} ${inputFormat}`))
    return `It is a partitioned Hudi table, and its replica lacks the timeline in .hoodie. ${REMEDY}`;
  if (provider === undefined || !location) return undefined;
  if (provider === "delta") {
    const isClone = await isShallowClone(storage, location);
    return isClone
      ? `It is a Delta table whose log names files on the source, as a shallow clone's does. ${REMEDY}`
      : undefined;
  }
  if (
    (await storage.status(location))?.kind !== "directory" ||
    !(await storage.status(joinUri(location, "_spark_metadata")))
  )
    return undefined;
  return `Spark reads it through _spark_metadata, which names the files on the source. ${REMEDY}`;
}
