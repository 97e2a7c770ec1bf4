// The target compacts by itself, and its cleaner then deletes the files of every earlier moment, with the rows that a
// mistaken DELETE removed. So Skep holds the cleaner back as a query would, until those files are in the history.
//
// With metastore.txn.use.minhistorywriteid, the cleaner waits five minutes, and then for the transactions that name the
// table. Without, it waits for all that began before the compaction. So one is always open, and is replaced at each look.
// If Skep dies, the server times it out.

import { isOwnedTable } from "../../catalog/replicas/replica-tables.ts";
import type { UncleanedCompaction } from "../../catalog/transactions.ts";
import type { LeaseHolder } from "../../leases/lease-holder.ts";
import { greatest } from "../../model/ids.ts";
import { keyOf, nameFromKey } from "../../model/names.ts";
import type { TableName } from "../../model/objects.ts";
import { inScope, sourceDatabaseFor } from "../../model/scope.ts";
import type { ReplicaParts } from "../../replica/parts.ts";
import { groupedBy } from "../../support/distinct.ts";
import { normalizeUri } from "../../support/uri.ts";
import type { Batch, ObsoleteFiles } from "./obsolete-files.ts";

const LOOK_EVERY_MS = 10_000;
/** The cleaner serves all of the target's tables, so one that stays dirty or in use must not hold it back for ever. */
const LONGEST_WAIT_MS = 3_600_000;

type Holder = Pick<LeaseHolder, "config" | "policy" | "target">;

const userOf = ({ config, policy }: Holder): string => `skep-history:${config.namespace}:${policy.name}`;

/** An earlier applier's too, and any whose opening got no answer. */
async function findHolds(holder: Holder): Promise<bigint[]> {
  return (await holder.target.openTransactions()).filter(({ user }) => user === userOf(holder)).map(({ id }) => id);
}

export async function releaseCleaner(holder: Holder): Promise<void> {
  for (const transaction of await findHolds(holder)) await holder.target.endReading(transaction);
}

/** The directories in which these compactions of one of the target's tables took place, if that is the policy's. */
async function directoriesOf(
  { policy, target }: ReplicaParts,
  onTarget: TableName,
  compactions: UncleanedCompaction[],
): Promise<string[]> {
  const table = await target.table(onTarget);
  if (table === undefined || !isOwnedTable(table, policy.name)) return [];
  const partitions = compactions.flatMap(({ partition }) => partition || []);
  const owners = partitions.length > 0 ? await target.partitions(onTarget, [...new Set(partitions)]) : [table];
  return owners.flatMap(({ sd }) => (sd?.location ? normalizeUri(sd.location) : []));
}

interface Pending {
  batch: Batch;
  /** The one from before the compaction, and the one that names the table. */
  holds: bigint[];
  since: number;
}

export class CleanerHold {
  /** A policy without ACID tables has no reason to hold the cleaner back. */
  isNeeded = false;
  private lookedAt = Number.NEGATIVE_INFINITY;
  /** The compactions that the last look found. */
  private seen = new Set<bigint>();
  private pending: Pending[] = [];
  private holds: Set<bigint> | undefined;

  constructor(private readonly obsoleteFiles: ObsoleteFiles) {}

  /** Does nothing unless it is time to. */
  async renew(parts: ReplicaParts): Promise<void> {
    const { clock, history, target } = parts;
    if (!this.isNeeded || !history.log || clock.elapsed() - this.lookedAt < LOOK_EVERY_MS) return;
    this.lookedAt = clock.elapsed();
    if (!(await target.abilities()).marksCompactions) return;
    this.holds ??= new Set(await findHolds(parts));
    const earlier = [...this.holds];
    const latest = await target.beginReading({ user: userOf(parts), host: "skep" });
    this.holds.add(latest);
    const holds = [greatest(0n, ...earlier), latest];
    for (const batch of await this.findCompacted(parts, latest))
      this.pending.push({ batch, holds, since: clock.elapsed() });
    this.pending = this.pending.filter((one) => isWorthWaiting(parts, one));
    const needed = new Set(this.pending.flatMap((one) => one.holds));
    for (const hold of earlier) {
      await (needed.has(hold) ? target.keepReading(hold, []) : target.endReading(hold));
      if (!needed.has(hold)) this.holds.delete(hold);
    }
  }

  private async findCompacted(parts: ReplicaParts, hold: bigint): Promise<Set<Batch>> {
    const { policy, target } = parts;
    const all = await target.uncleanedCompactions();
    const unseen = all.filter(({ transaction }) => !this.seen.has(transaction));
    const batches = new Set<Batch>();
    for (const [key, compactions] of groupedBy(unseen, ({ name }) => keyOf(name))) {
      const onTarget = nameFromKey(key) as TableName;
      const database = sourceDatabaseFor(policy, onTarget.database);
      if (database === undefined || !inScope(policy, { ...onTarget, database })) continue;
      const directories = await directoriesOf(parts, onTarget, compactions);
      if (directories.length > 0) await target.keepReading(hold, [onTarget]);
      for (const directory of directories) batches.add(this.obsoleteFiles.add({ ...onTarget, database }, directory));
    }
    this.seen = new Set(all.map(({ transaction }) => transaction));
    return batches;
  }
}

function isWorthWaiting({ clock, log }: ReplicaParts, { batch, since }: Pending): boolean {
  if (batch.isDone || clock.elapsed() - since < LONGEST_WAIT_MS) return !batch.isDone;
  log.warn(
    { name: keyOf(batch.name) },
    "The files that the target compacted could not be moved to the history within an hour, and are left to Hive's cleaner. Moments from before that compaction may be lost.",
  );
  return false;
}
