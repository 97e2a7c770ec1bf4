// An overwrite, a truncate or a compaction leaves the older directories to Hive's cleaner, which would delete them within
// minutes. So Skep moves them to the history first, by the cleaner's own rule: once no transaction is open that may read them.

import type { Transactions, WriteIds } from "../../catalog/transactions.ts";
import { keyOf, nameOf } from "../../model/names.ts";
import type { Table, TableName } from "../../model/objects.ts";
import type { ReplicaParts } from "../../replica/parts.ts";
import { listEntriesIfAny } from "../../storage/manifests.ts";
import { joinUri, parentOf, pathBelow } from "../../support/uri.ts";
import { removeDirectories } from "../../transfer/directories.ts";
import { type AcidDirectory, hasCommitted } from "./directories.ts";
import { type View, viewOf } from "./write-coverage.ts";

/** The users of Skep's own transactions, which read no file. */
const SKEP = /^skep(-history)?:/;

/** The names that a current base or a current compaction has replaced. */
export function obsoleteIn({ shown, current, originals }: View): string[] {
  const replacing = shown.filter(
    ({ name, kind, compactor }) => current.has(name) && (kind === "base" || compactor !== undefined),
  );
  const isReplaced = ({ name, lowest, highest }: AcidDirectory): boolean =>
    !current.has(name) && replacing.some((outer) => outer.lowest <= lowest && highest <= outer.highest);
  const hasBase = replacing.some(({ kind }) => kind === "base");
  return [...shown.filter(isReplaced).map(({ name }) => name), ...(hasBase ? originals : [])];
}

interface Committed {
  replica: Pick<Table, "id" | "createTime">;
  ids: WriteIds;
  transactions: Transactions;
}

/** Directories of one table that wait for the same readers. */
export interface Batch {
  name: TableName;
  directories: Set<string>;
  /** What had committed before the readers were noted. A reader that begins later sees all of that. */
  committed?: Committed;
  /** The transactions that were open just after that, and still are. */
  readers?: bigint[];
  isDone?: boolean;
}

/** Runs work on a clean table's replica while nothing else changes that. It gives false if it cannot now. */
type InLane = (name: TableName, work: (replica: Table) => Promise<void>) => Promise<boolean>;

export class ObsoleteFiles {
  /** By table: the batch whose turn it is, and one that gathers meanwhile, so that a busy table gets its turn too. */
  private readonly waiting = new Map<string, [Batch, Batch?]>();

  /** `name` is the source's. What is lost in a restart, a sweep finds again. */
  add(name: TableName, directory: string): Batch {
    const queue = this.waiting.get(keyOf(name)) ?? [{ name, directories: new Set() }];
    this.waiting.set(keyOf(name), queue);
    if (queue[0].committed) queue[1] ??= { name, directories: new Set() };
    const batch = queue[1] ?? queue[0];
    batch.directories.add(directory);
    return batch;
  }

  async keepDue(parts: ReplicaParts, inLane: InLane): Promise<void> {
    const queues = [...this.waiting.values()];
    await this.advance(
      parts,
      inLane,
      queues.map(([first]) => first),
    );
    await this.advance(
      parts,
      inLane,
      queues.flatMap(([first, next]) => (first.isDone && next) || []),
    );
  }

  private async advance(parts: ReplicaParts, inLane: InLane, batches: Batch[]): Promise<void> {
    const { target } = parts;
    for (const batch of batches.filter(({ committed }) => committed === undefined)) {
      const hasRun = await inLane(batch.name, async (replica) => {
        const [ids, transactions] = [await target.writeIds(nameOf(replica)), await target.transactions()];
        batch.committed ??= { replica: { id: replica.id, createTime: replica.createTime }, ids, transactions };
      });
      if (hasRun && !batch.committed) this.finish(batch);
    }
    const noted = batches.filter(({ committed }) => committed !== undefined);
    if (noted.length === 0) return;
    const open = (await target.openTransactions()).filter(({ user }) => !SKEP.test(user));
    for (const batch of noted) {
      batch.readers = open.map(({ id }) => id).filter((id) => batch.readers?.includes(id) ?? true);
      if (batch.readers.length > 0) continue;
      if (await inLane(batch.name, (replica) => keepObsolete(parts, batch, replica))) this.finish(batch);
    }
  }

  private finish(batch: Batch): void {
    if (batch.isDone) return;
    batch.isDone = true;
    const [, next] = this.waiting.get(keyOf(batch.name)) ?? [];
    if (next) this.waiting.set(keyOf(batch.name), [next]);
    else this.waiting.delete(keyOf(batch.name));
  }
}

async function keepObsolete(parts: ReplicaParts, batch: Batch, replica: Table): Promise<void> {
  const { name, directories, committed: earlier } = batch;
  const { storage, target } = parts;
  if (!earlier || earlier.replica.id !== replica.id || earlier.replica.createTime !== replica.createTime) return;
  const location = replica.sd?.location ?? "";
  // Hive 3's compactor reads under no transaction, and its unfinished output looks like any other.
  if (!(await target.abilities()).marksCompactions && (await target.compactions(nameOf(replica))).length > 0) return;
  const ids = await target.writeIds(nameOf(replica));
  const isSettled = (id: bigint): boolean =>
    [earlier.ids, ids].every((one) => hasCommitted(one, id) && one.open.every((open) => open > id));
  const uris: string[] = [];
  for (const directory of directories) {
    const entries = pathBelow(location, directory) === undefined ? [] : await listEntriesIfAny(storage, directory);
    const view = viewOf(entries?.map((entry) => entry.name) ?? [], isSettled, earlier.transactions);
    const isCurrent = view.shown.every(({ name, highest }) => !view.current.has(name) || isSettled(highest));
    if (isCurrent) uris.push(...obsoleteIn(view).map((obsolete) => joinUri(directory, obsolete)));
  }
  await removeDirectories(parts, name, parentOf(location), uris);
}
