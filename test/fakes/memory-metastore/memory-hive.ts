import type { Metastore } from "../../../libs/catalog/metastore.ts";
import type { PastCompaction } from "../../../libs/catalog/transactions.ts";
import type { TableName } from "../../../libs/model/objects.ts";
import type { Storage } from "../../../libs/storage/storage.ts";
import type { Clock } from "../../../libs/support/clock/clock.ts";
import type { HiveWriter } from "../../support/hive-writer.ts";
import { alterTable } from "./alter-table.ts";
import { type Calls, callsTo } from "./calls.ts";
import { beginCompaction, commitCompaction, finishCleaning } from "./compactions.ts";
import { addConstraints, dropConstraint } from "./constraints.ts";
import { copy } from "./copy.ts";
import { addDefaultDatabase, alterDatabase, createDatabase, dropEmptyDatabase } from "./databases.ts";
import { dropFunction, putFunction } from "./functions.ts";
import { expireLog } from "./log.ts";
import { renamePartition } from "./move-partition.ts";
import { addPartitions, alterPartitions, dropPartitions } from "./partitions.ts";
import { createReader } from "./reader.ts";
import { abortReplay, allocateForReplay, announceWrites, commitReplay, openReplay } from "./replays.ts";
import { changeRights } from "./rights.ts";
import { emptyState, type Server, type State } from "./state.ts";
import { deleteColumnStatistics, setColumnStatistics, setStatisticsState } from "./statistics.ts";
import { createTable, dropTable, parentDirectoryFor } from "./tables.ts";
import { abort, beginReading, endReading, keepHouse } from "./transactions.ts";
import { createWriter } from "./writer.ts";

export interface MemoryHiveOptions {
  clock: Pick<Clock, "now">;
  storage: Storage;
  /** The warehouses are `managed/` and `external/` below this URI. */
  root: string;
  identity: string;
  /** Answers for `setting`. They change nothing else. */
  settings?: Record<string, string>;
  /** Added to each count of files in the statistics, so that a small directory passes for a large one. */
  extraFiles?: number;
}

export type Backup = Readonly<State>;

/** A Hive 4.2 metastore as Skep's client shows it. Nothing in it happens by itself: the controls stand in for time. */
export interface MemoryHive {
  /** Closing it does nothing, so every simulated process can share it. */
  metastore: Metastore;
  writer: HiveWriter;

  /** Removes the events up to this id, and the write records that were made before the next one. */
  expireLog(upTo: bigint): Promise<void>;
  /** Aborts it if it is open. Hive 4.2 logs that, and older servers do not. */
  timeOut(transaction: bigint, options: { event: boolean }): Promise<void>;
  /** Forgets the aborted transactions that held no lock, and which transactions old write ids belonged to. */
  keepHouse(): Promise<void>;

  /** Returns the compactor's transaction, whose id goes into the `_v` suffix. The caller writes the files. */
  beginCompaction(name: TableName, partitionName?: string | null): Promise<bigint>;
  /** Its state goes from "working" to "cleaning". */
  commitCompaction(transaction: bigint, kind?: PastCompaction["kind"]): Promise<void>;
  abortCompaction(transaction: bigint): Promise<void>;
  /** Ends the "cleaning" state. The caller removes the obsolete directories first. */
  finishCleaning(transaction: bigint): Promise<void>;

  /** Of the backing database: no files are in it. It can be restored any number of times. */
  backup(): Promise<Backup>;
  /** The identity stays, and event, transaction and write ids are given out again. */
  restore(backup: Backup): Promise<void>;
}

export function createMemoryHive({
  clock,
  storage,
  root,
  identity,
  settings = {},
  extraFiles,
}: MemoryHiveOptions): MemoryHive {
  const server: Server = { clock, storage, root, extraFiles, state: emptyState() };
  addDefaultDatabase(server);
  const calls = callsTo(server);
  const { write } = calls;
  return {
    metastore: createMetastore(calls, identity, settings),
    writer: createWriter(calls),
    expireLog: write(expireLog),
    timeOut: write(abortIfOpen),
    keepHouse: write(keepHouse),
    beginCompaction: write((_, name, partitionName) => beginCompaction(server, name, partitionName ?? null)),
    commitCompaction: write(commitCompaction),
    abortCompaction: write((_, transaction) => abortIfOpen(server, transaction)),
    finishCleaning: write(finishCleaning),
    backup: write(({ state }) => copy(state)),
    restore: write((_, backup) => {
      server.state = backup;
    }),
  };
}

function createMetastore(calls: Calls, identity: string, settings: Record<string, string>): Metastore {
  const { read, write } = calls;
  return {
    ...createReader(calls, identity, settings),
    createDatabase: write(createDatabase),
    alterDatabase: write(alterDatabase),
    dropDatabase: write(dropEmptyDatabase),

    parentDirectoryFor: read(parentDirectoryFor),
    createTable: write(createTable),
    alterTable: write(alterTable),
    dropTable: write(dropTable),

    addPartitions: write(addPartitions),
    alterPartitions: write(alterPartitions),
    renamePartition: write(renamePartition),
    dropPartitions: write((server, name, partitionNames) => dropPartitions(server, name, partitionNames, false)),

    changeRights: write(changeRights),
    putFunction: write(putFunction),
    dropFunction: write(dropFunction),
    addConstraints: write(addConstraints),
    dropConstraint: write(dropConstraint),
    setColumnStatistics: write(setColumnStatistics),
    deleteColumnStatistics: write(deleteColumnStatistics),
    withdrawAccuracy: write((server, name, partitionName) =>
      setStatisticsState(server, name, partitionName, undefined),
    ),

    openReplay: write(openReplay),
    allocateWriteId: write(allocateForReplay),
    commitReplay: write(commitReplay),
    abortReplay: write(abortReplay),
    announceWrites: write(announceWrites),
    beginReading: write(beginReading),
    keepReading: write(() => {}),
    endReading: write(endReading),
    abortTransaction: write((server, transaction) => abortIfOpen(server, transaction)),

    async close() {},
  };
}

function abortIfOpen(server: Server, transaction: bigint, options?: { event: boolean }): void {
  if (server.state.transactions.has(transaction)) abort(server, transaction, options);
}
