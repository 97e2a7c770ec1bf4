import type { Table } from "../model/objects.ts";
import type { Storage } from "../storage/storage.ts";
import { StorageError } from "../support/errors/storage-error.ts";
import { acidSource } from "./acid/source.ts";
import { directorySource } from "./directory/source.ts";
import { formatOf } from "./formats.ts";
import type { SourceFormat } from "./source-format.ts";
import type { FormatName } from "./table-format.ts";
import { unlistedSource } from "./unlisted-source.ts";

const SOURCES: Record<FormatName, SourceFormat> = {
  directory: directorySource,
  acid: acidSource,
  view: unlistedSource,
  iceberg: unlistedSource,
};

export function sourceFormatOf(table: Table): SourceFormat {
  return SOURCES[formatOf(table).name];
}

/** A failure to find out is the same for a listing, which reports it. */
export function dependenceOf(storage: Storage, table: Table): Promise<string | undefined> | undefined {
  return sourceFormatOf(table)
    .describeDependence?.(storage, table)
    .catch((error: unknown) => {
      if (!(error instanceof StorageError)) throw error;
      return undefined;
    });
}

// A commit names no table, and only ACID tables have one.
export { draftCommit } from "./acid/draft-commit.ts";
export { hasDeltaOf, legsOf } from "./acid/write-set.ts";

export { type Addition, ALTERS_WITHIN_MS, additionIn, explains, largeDirectoryIn } from "./directory/additions.ts";
