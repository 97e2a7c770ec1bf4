import type { Metastore } from "../catalog/metastore.ts";
import type { Fact, Listing } from "../history/entries.ts";
import type { Finder, FoundFile } from "../history/finder.ts";
import type { TableName } from "../model/objects.ts";
import type { Storage } from "../storage/storage.ts";

export interface Search {
  finder: Finder;
  storage: Storage;
  /** The metastore that has the replica. */
  target: Metastore;
  /** The table's last entry that is restored, and the first from which its path may be another table's. */
  since: string;
  until: string | undefined;
  /** The facts of each later step, as far as none is missing. */
  later(): AsyncIterable<Fact[]>;
  settled: bigint;
}

export interface Found {
  /** Under the paths that they are to have. */
  files: FoundFile[];
  /** The path of a file that is nowhere, if there is one. */
  lost?: string;
  /** Directories that were not recorded, so that only their still being there shows that they were whole. */
  unrecorded?: string[];
}

/** How a table of one format is put together from the history. */
export interface RestoreFormat {
  /** Gives a way to find the files of each of the table's directories. */
  search(search: Search): (listing: Listing) => Promise<Found>;
  /** Before the table is created over these files. */
  prepare?(metastore: Metastore, name: TableName, topNames: Set<string>): Promise<void>;
}
