import type { Table } from "../model/objects.ts";
import { StorageError } from "../support/errors/storage-error.ts";
import { convertedSource } from "./acid/converted/source.ts";
import { acidSource } from "./acid/source.ts";
import { directorySource } from "./directory/source.ts";
import { formatOf } from "./formats.ts";
import { BatchLister, listDirectory } from "./listing.ts";
import type { DependenceParts } from "./logged-source.ts";
import type { SourceFormat, SourceParts } from "./source-format.ts";
import type { FormatName } from "./table-format.ts";
import { unlistedSource } from "./unlisted-source.ts";

const SOURCES: Record<FormatName, SourceFormat> = {
  directory: directorySource,
  acid: acidSource,
  view: unlistedSource,
  iceberg: unlistedSource,
  converted: convertedSource,
  shared: unlistedSource,
};

export function sourceFormatOf(table: Table): SourceFormat {
  return SOURCES[formatOf(table).name];
}

export function beginBatch(parts: SourceParts): BatchLister {
  return new BatchLister(
    (table) =>
      sourceFormatOf(table).filesOf?.(parts, table) ??
      ((location, signal) => listDirectory(parts.storage, table, location, signal)),
  );
}

/** A table that cannot be looked at is not taken to stand alone. */
export function dependenceOf(parts: DependenceParts, table: Table): Promise<string | undefined> | undefined {
  return sourceFormatOf(table)
    .describeDependence?.(parts, table)
    .catch((error: unknown) => {
      if (!(error instanceof StorageError)) throw error;
      return `Skep could not check whether it names files on the source. ${error.message}`;
    });
}

// A commit names no table, and only ACID tables have one.
export { draftCommit } from "./acid/draft-commit.ts";
export { KnownPartitions } from "./acid/known-partitions.ts";
export { hasDeltaOf, legsOf } from "./acid/write-set.ts";

export { type Addition, ALTERS_WITHIN_MS, additionIn, explains, largeDirectoryIn } from "./directory/additions.ts";
