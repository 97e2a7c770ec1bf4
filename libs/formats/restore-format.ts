import type { Metastore } from "../catalog/metastore.ts";
import type { Fact, Listing } from "../history/entries.ts";
import type { Finder, FoundFile } from "../history/finder.ts";
import type { Table, TableName } from "../model/objects.ts";
import type { Storage } from "../storage/storage.ts";
import type { Clock } from "../support/clock/clock.ts";

export interface Search {
  clock: Clock;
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

/** A file that is neither in the replica nor in the history. */
export class Lost extends Error {
  constructor(readonly uri: string) {
    super(uri);
  }
}

/** Where the files of a copy go. Each one's path is below `location`. */
export interface Following {
  location: string;
  /** Of the databases that a view names. */
  renames: Map<string, string>;
  copy(files: FoundFile[]): Promise<void>;
  /** With the permissions of that original. */
  write(original: FoundFile, bytes: Buffer): Promise<void>;
}

/** How a table of one format is put together from the history. */
export interface RestoreFormat {
  /** Gives a way to find the files of each of the table's directories. */
  search(search: Search): (listing: Listing) => Promise<Found>;
  /** If its own files say which the others are: hands those over, and gives the copy's definition. It throws Lost. */
  follow?(search: Search, replica: Table, following: Following): Promise<Table>;
  /** Before the table is created over these files. */
  prepare?(metastore: Metastore, name: TableName, topNames: Set<string>): Promise<void>;
}
