// The target's compactor looks only at what it has been told was written. A write record tells it, but the server
// loads the partition and reads each file for that, which costs more than all the rest of a commit. So the partitions
// are gathered, and announced together.

import type { TableWrite } from "../../bus/messages/change.ts";
import { keyOf, nameFromKey } from "../../model/names.ts";
import type { TableName } from "../../model/objects.ts";
import type { ReplicaParts } from "../../replica/parts.ts";
import { targetNameOf } from "../../replica/placement.ts";
import { chunksOf } from "../../support/async/concurrency.ts";
import { messageOf } from "../../support/errors/errors.ts";

/** The compactor itself looks every five minutes. */
const ANNOUNCE_EVERY_MS = 60_000;
/** A table with this many is announced at once, since its list is stored anew at each commit. */
const MOST_GATHERED = 100;
const TABLES_PER_TRANSACTION = 100;

/** Only partitions can be announced. Whoever replicates the target in turn is spared a listing by the records. */
export function needsRecords(
  parts: Pick<ReplicaParts, "history" | "policy">,
  { name, directories }: TableWrite,
): boolean {
  const isReplicated = parts.history.recycling.has(targetNameOf(parts, name).database);
  return isReplicated || directories.some(({ partition }) => partition === "");
}

export class Announcements {
  private dueAt: number | undefined;
  private readonly full = new Set<string>();
  /** By table, for those that are being announced: what has been written since that began. */
  private readonly later = new Map<string, Set<string>>();
  private latest: Promise<void> = Promise.resolve();

  /** For a write that has committed without records. */
  gather({ ledger }: Pick<ReplicaParts, "ledger">, { name, writeId, directories }: TableWrite): void {
    const key = keyOf(name);
    const written = directories.flatMap(({ partition }) => partition || []);
    for (const partition of written) this.later.get(key)?.add(partition);
    const known = ledger.unannounced.get(key)?.partitions ?? [];
    const partitions = [...new Set([...known, ...written])];
    if (written.length > 0) ledger.unannounced.set(key, { writeId, partitions });
    if (partitions.length >= MOST_GATHERED) this.full.add(key);
  }

  /** Announces what is due, or `all`. A failure is logged, and those tables go with the next. */
  send(parts: ReplicaParts, all = false): Promise<void> {
    const turn = this.latest.then(async () => {
      const now = parts.clock.elapsed();
      this.dueAt ??= now + ANNOUNCE_EVERY_MS;
      const isDue = all || now >= this.dueAt;
      if (isDue) this.dueAt = now + ANNOUNCE_EVERY_MS;
      const keys = isDue ? parts.ledger.unannounced.keys() : [...this.full];
      this.full.clear();
      for (const some of chunksOf(keys, TABLES_PER_TRANSACTION)) await this.announce(parts, some);
    });
    this.latest = turn.catch(() => undefined);
    return turn;
  }

  private async announce(parts: ReplicaParts, keys: string[]): Promise<void> {
    const { lease, ledger, log, replays, target } = parts;
    const writes = keys.flatMap((key) => {
      const gathered = ledger.unannounced.get(key);
      return gathered ? { ...gathered, name: targetNameOf(parts, nameFromKey(key) as TableName) } : [];
    });
    for (const key of keys) this.later.set(key, new Set());
    try {
      if (writes.length > 0) await target.announceWrites(writes, { user: replays.user, host: "skep" });
      for (const [key, partitions] of this.later) {
        const gathered = ledger.unannounced.get(key);
        if (gathered && partitions.size > 0) ledger.unannounced.set(key, { ...gathered, partitions: [...partitions] });
        else ledger.unannounced.delete(key);
      }
    } catch (error) {
      lease.lost.throwIfAborted();
      log.warn({}, `The target's compactor could not be told what was written, and is told later: ${messageOf(error)}`);
    } finally {
      this.later.clear();
    }
  }
}
