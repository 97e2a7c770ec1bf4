import type { Policy } from "../../libs/config/config.ts";
import type { PartitionCache } from "../../libs/formats/partition-cache.ts";
import type { KnownPartitions } from "../../libs/formats/source.ts";
import type { Dependencies } from "../../libs/leases/dependencies.ts";
import type { Lease } from "../../libs/leases/lease.ts";
import type { PolicyState } from "../../libs/state/layout.ts";
import type { CommitWatches } from "./commit-watches.ts";
import type { History } from "./history.ts";
import type { Outbox } from "./outbox/outbox.ts";

export type Needs = Omit<Dependencies, "target">;

/** What the parts of one policy's dump-writer share. */
export interface Context extends Needs {
  policy: Policy;
  lease: Lease;
  stored: PolicyState;
  history: History;
  commitWatches: CommitWatches;
  outbox: Outbox;
  knownPartitions: KnownPartitions;
  partitionCache: PartitionCache;
  /** The latest sweep to have begun. Each term counts on from a greater number. */
  sweeps: { round: bigint; unseenDueAt?: number; readingGrants?: Promise<void> };
}
/** In one batch of a resync or a sweep, unless a single directory has more. It bounds the applier's memory. */
export const FILES_PER_BATCH = 10_000;
/** How many tables a sweep reads at a time. */
export const TABLES_PER_CALL = 100;
