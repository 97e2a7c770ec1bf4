// An overwrite or a truncate leaves the older directories to Hive's cleaner, which would delete them within minutes.
// So Skep moves them to the history first, by the cleaner's own rule: once no transaction is open that may read them.

import type { WriteIds } from "../../catalog/transactions.ts";
import { keyOf, nameOf } from "../../model/names.ts";
import type { Table, TableName } from "../../model/objects.ts";
import type { ReplicaParts } from "../../replica/parts.ts";
import { listEntriesIfAny } from "../../storage/manifests.ts";
import { joinUri, parentOf, pathBelow } from "../../support/uri.ts";
import { removeDirectories } from "../../transfer/directories.ts";
import { hasCommitted } from "./directories.ts";
import { type View, viewOf } from "./write-coverage.ts";

/** The names that the current base has made obsolete. */
export function overwrittenIn({ shown, current, originals }: View): string[] {
  const base = shown.find(({ kind, name }) => kind === "base" && current.has(name));
  if (base === undefined) return [];
  const older = shown.filter(({ name, highest }) => highest < base.highest && !current.has(name));
  return [...older.map(({ name }) => name), ...originals];
}

interface Waiting {
  name: TableName;
  directories: Set<string>;
  /** Its write ids before the readers were noted. A reader that begins later sees all that these show. */
  ids?: WriteIds;
  /** The transactions that were open just after that, and still are. */
  readers?: bigint[];
}

export class Overwrites {
  private readonly waiting = new Map<string, Waiting>();

  /** `name` is the source's. What is lost in a restart, a sweep finds again. */
  add(name: TableName, directory: string): void {
    const directories = this.waiting.get(keyOf(name))?.directories ?? new Set();
    this.waiting.set(keyOf(name), { name, directories: directories.add(directory) });
  }

  /** `inLane` runs work on a clean table's replica while nothing else changes that. It gives false if it cannot now. */
  async keepDue(
    parts: ReplicaParts,
    inLane: (name: TableName, work: (replica: Table) => Promise<void>) => Promise<boolean>,
  ): Promise<void> {
    for (const one of [...this.waiting.values()].filter(({ ids }) => ids === undefined)) {
      const isDone = await inLane(one.name, async (replica) => {
        one.ids = await parts.target.writeIds(nameOf(replica));
      });
      if (isDone && !one.ids && this.waiting.get(keyOf(one.name)) === one) this.waiting.delete(keyOf(one.name));
    }
    const looked = [...this.waiting].filter(([, { ids }]) => ids !== undefined);
    if (looked.length === 0) return;
    const open = (await parts.target.openTransactions()).filter(({ user }) => !user.startsWith("skep:"));
    for (const [key, one] of looked) {
      one.readers = open.map(({ id }) => id).filter((id) => one.readers?.includes(id) ?? true);
      if (one.readers.length > 0) continue;
      const isDone = await inLane(one.name, async (replica) => {
        // A commit that is under way, or has overwritten it again, has other readers.
        if (this.waiting.get(key) === one) await keepOverwritten(parts, one, replica);
      });
      if (isDone && this.waiting.get(key) === one) this.waiting.delete(key);
    }
  }
}

async function keepOverwritten(parts: ReplicaParts, waiting: Waiting, replica: Table): Promise<void> {
  const { name, directories, ids: earlier } = waiting;
  const { storage, target } = parts;
  const location = replica.sd?.location ?? "";
  // What a compaction has made obsolete is its cleaner's.
  if ((await target.compactions(nameOf(replica))).length > 0) return;
  const [ids, transactions] = [await target.writeIds(nameOf(replica)), await target.transactions()];
  const isSettled = (id: bigint): boolean =>
    [earlier, ids].every((one) => one !== undefined && hasCommitted(one, id) && one.open.every((open) => open > id));
  const uris: string[] = [];
  for (const directory of directories) {
    const entries = pathBelow(location, directory) === undefined ? [] : await listEntriesIfAny(storage, directory);
    const view = viewOf(entries?.map((entry) => entry.name) ?? [], isSettled, transactions);
    const isCurrent = view.shown.every(({ name, highest }) => !view.current.has(name) || isSettled(highest));
    if (isCurrent) uris.push(...overwrittenIn(view).map((obsolete) => joinUri(directory, obsolete)));
  }
  await removeDirectories(parts, name, parentOf(location), uris);
}
