import type { Change, Directory } from "../bus/messages/change.ts";
import type { EventBody } from "../catalog/event.ts";
import type { Transactions } from "../catalog/transactions.ts";
import type { Policy } from "../config/config.ts";
import type { Dependencies } from "../leases/dependencies.ts";
import type { Name } from "../model/names.ts";
import type { Table } from "../model/objects.ts";
import type { PolicyState } from "../state/layout.ts";
import type { Writers } from "../state/writers.ts";
import type { Storage } from "../storage/storage.ts";
import { SkepError } from "../support/errors/errors.ts";
import type { ListFiles, Listing } from "./listing.ts";
import type { CommitWatch, DependenceParts } from "./logged-source.ts";

/** Changes whose files have been listed. Call it once the history has caught up: only then is it known which count. */
export type Draft = () => Change[];

export type TableEvent = Extract<
  EventBody,
  { kind: "CreateTable" | "AlterTable" | "AddPartitions" | "AlterPartitions" | "Insert" }
>;

/** The source moved on in a way that spoils the reading. */
export class ReadAgain extends SkepError {
  constructor(problem: string) {
    super(problem, "The resync is taken again.");
  }
}

/** What the source has logged since an event. A reading counts only if nothing there has spoilt it. */
export interface LaterEvents {
  readonly position: bigint;
  catchUp(): Promise<void>;
  replacedAfter(eventId: bigint, name: Name): boolean;
  partitionReplacedAfter(eventId: bigint, name: Name, partition?: string): boolean;
  listedAfter(eventId: bigint, name: Name, partition: string): boolean;
  allocatedAfter(eventId: bigint, name: Name, writeId: bigint): boolean;
  compactedAfter(eventId: bigint, name: Name): boolean;
}

export interface SourceParts extends Pick<Dependencies, "clock" | "log" | "source" | "storage"> {
  policy: Policy;
  stored: PolicyState;
  history: LaterEvents;
}

export interface ResyncRequest {
  /** The resync's watermark. */
  eventId: bigint;
  /** A committed file that the stream did not find. */
  missingUri: string | undefined;
  signal: AbortSignal;
  /** Says in `skep status` what the resync waits for. */
  setWaiting(text: string | undefined): Promise<void>;
}

/** One reading of a whole table. */
export interface ResyncReading {
  /** Whether a partition that cannot be listed fails the table, instead of being left out. */
  needsAll: boolean;
  /** The history has caught up when it returns. It may throw ReadAgain. */
  list(locations: (string | undefined)[]): Promise<Listing[]>;
  /** What the target must know besides the files that have been listed so far. */
  describe(): Pick<Change<"TableSnapshot">, "writeId" | "rebalances">;
}

/** One sweep's reading of some of a table's directories. */
export interface SweepReading {
  list(location: string | undefined, signal: AbortSignal): Promise<Listing & { pending?: string[] }>;
  isSpoilt?(begunAt: bigint): boolean;
  /** For the moment of sending. */
  describe?(begunAt: bigint, directories: Directory[], isLast: boolean): Pick<Change<"Sweep">, "acid">;
}

/** Begins a reading. `transactions` is one call for all the tables that are listed together. */
export type TableSweep = (transactions: () => Promise<Transactions>) => Promise<SweepReading>;

/** How the dump-writer reads a table of one format. */
export interface SourceFormat {
  /** Takes note of an event, and gives the reason if only a resync can bring what it did. */
  judgeEvent?(writers: Writers, body: TableEvent): string | undefined;
  /** The same, for what takes a look at the files. Its answer is asked for once the history has caught up. */
  inspectEvent?(
    parts: SourceParts,
    eventId: bigint,
    body: TableEvent,
    openWriteIds: bigint[],
  ): Promise<() => string | undefined>;
  /** Why the table must be compared again after this rename. */
  judgeRename?(before: Table, after: Table): string | undefined;
  /** Why its replica does not read the same without the source, though it has all the files. */
  describeDependence?(parts: DependenceParts, table: Table): Promise<string | undefined>;
  /** For the listings of events, if not all that lies in a directory counts. */
  filesOf?(parts: SourceParts, table: Table): ListFiles;
  /** If its commits bring no event. Those from `since` on count as new. */
  watchCommits?(storage: Storage, table: Table, since: number): CommitWatch | undefined;
  beginResync(parts: SourceParts, table: Table, request: ResyncRequest): Promise<ResyncReading>;
  beginSweep(parts: SourceParts, table: Table): TableSweep;
}
