import type { Change, TableWrite } from "../../../libs/bus/messages/change.ts";
import type { WriteRecord } from "../../../libs/catalog/transactions.ts";
import { targetFormatOfReplica } from "../../../libs/formats/target.ts";
import type { FetchedWrite } from "../../../libs/formats/target-format.ts";
import { CopyFailed, FileVanished, NeedsResync } from "../../../libs/model/failures.ts";
import { least } from "../../../libs/model/ids.ts";
import { firstSegmentOf } from "../../../libs/model/manifest.ts";
import { keyOf, sameName } from "../../../libs/model/names.ts";
import type { TableName } from "../../../libs/model/objects.ts";
import type { Ledger } from "../../../libs/replica/ledger.ts";
import { targetNameOf } from "../../../libs/replica/placement.ts";
import { isSharedScope } from "../../../libs/replica/replays.ts";
import { CATALOG_CALLS_AT_ONCE } from "../../../libs/support/async/budgets.ts";
import { mapConcurrently } from "../../../libs/support/async/concurrency.ts";
import { lastOfEach } from "../../../libs/support/distinct.ts";
import { CODES, failureIn } from "../../../libs/support/errors/codes.ts";
import { inFlight, markFailed } from "../attempt.ts";
import { claimName } from "../catalog/replicas.ts";
import type { Work } from "../context.ts";
import { ensureBase } from "../history/bases.ts";

export type Ending = Change<"CommitTransaction" | "AbortTransaction">;

/** One table's share of a commit. */
interface Part {
  write: TableWrite;
  scope: string;
  fetched?: FetchedWrite;
}

/** With its files in place. */
interface Delivered extends Part {
  records: WriteRecord[];
}

export function tablesOf(change: Ending): TableName[] {
  const names = change.kind === "AbortTransaction" ? change.names : change.writes.map((write) => write.name);
  return lastOfEach(names, keyOf);
}

export function writesTo(change: Change, names: TableName[]): TableWrite[] {
  return change.kind === "CommitTransaction"
    ? change.writes.filter((write) => names.some((name) => sameName(name, write.name)))
    : [];
}

/** One directory can be moved into place at once, except in an object store. Several need to be hidden until the commit. */
function spansDirectories(writes: TableWrite[]): boolean {
  const names = writes.flatMap(({ directories }) =>
    directories.flatMap(({ files }) => [...new Set(files.map(({ path }) => firstSegmentOf(path)))]),
  );
  return names.length > 1;
}

async function fetchPart(
  work: Work,
  transaction: bigint,
  write: TableWrite,
  spans: boolean,
): Promise<Part | undefined> {
  const { ledger, replays } = work;
  const { name, writeId, directories } = write;
  const key = keyOf(name);
  if (writeId <= (ledger.highWaterMarks.get(key) ?? 0n) || ledger.notes.get(key)?.kind === "skipped") return undefined;
  const scope = replays.writesOf(transaction).find((open) => open.table === key && open.writeId === writeId)?.scope;
  if (scope === undefined) throw new NeedsResync(`The target has no replay that holds its write id ${writeId}.`);
  ledger.noteUnconfirmed(name, writeId - 1n);
  if (directories.length === 0) return { write, scope };

  const held = await work.recentTables.get(name, () => claimName(work, name), work.moment);
  const format = held?.sd?.location ? targetFormatOfReplica(held) : undefined;
  if (!held || !format?.fetchWrite) throw new NeedsResync("It is missing on the target.");
  await ensureBase(work, name, held);
  const fetched = await format.fetchWrite(work, { write, held, replay: replays.idOf(scope, transaction), spans });
  return { write, scope, fetched };
}

async function commit(
  work: Pick<Work, "policy" | "replays" | "target">,
  transaction: bigint,
  scope: string,
  delivered: Delivered[],
): Promise<void> {
  const { replays, target } = work;
  if (delivered.length > 0 && !(await replays.isStillOpen(scope, transaction))) {
    throw new NeedsResync(`The replay of the transaction ${transaction} was ended on the target.`, true);
  }
  await replays.commit(
    scope,
    transaction,
    delivered.flatMap(({ records }) => records),
  );
  await mapConcurrently(delivered, CATALOG_CALLS_AT_ONCE, async ({ write: { name, writeId } }) => {
    const { highest, open, aborted } = await target.writeIds(targetNameOf(work, name));
    if (writeId > highest || open.includes(writeId) || aborted.includes(writeId)) {
      throw new NeedsResync(`The target does not show the commit of the transaction ${transaction}.`, true);
    }
  });
}

/**
 * The shared replay ends with the stream. A table's own ends when that table comes to this event. The latest comes
 * first: while a write id that it has given up is open, Hive hides its bases without a suffix.
 */
function scopesToEnd(
  { isCatchingUp, replays }: Pick<Work, "isCatchingUp" | "replays">,
  transaction: bigint,
  names: TableName[],
): string[] {
  const keys = new Set(names.map(keyOf));
  const writes = replays.writesOf(transaction);
  return replays
    .scopesOf(transaction)
    .toReversed()
    .filter((scope) =>
      isSharedScope(scope) ? !isCatchingUp : writes.some((write) => write.scope === scope && keys.has(write.table)),
    );
}

/** No resync has been tried since, as none can be once the source has died. */
function hasJustFailedToCopy(ledger: Ledger, name: TableName): boolean {
  const dirty = ledger.dirty.get(keyOf(name));
  return dirty?.failures === 0 && failureIn(dirty.reason)?.code === CODES.FILE_SYSTEM_RETRIES_EXHAUSTED.code;
}

/**
 * Commits or aborts a transaction for those of its tables that are due. A table that fails becomes dirty, and the
 * others turn visible together, unless the failure may be the source's death.
 */
export function endTransaction(work: Work, change: Ending, names: TableName[]): Promise<void> {
  const { ledger, replays } = work;
  const { transaction, eventId } = change;
  const failed = new Set<string>();
  const fail = (culprits: TableName[], error: unknown): void => {
    for (const name of culprits) failed.add(keyOf(name));
    markFailed(work, { names: culprits, keepsWrites: true }, error);
    if (error instanceof FileVanished && !work.isCatchingUp)
      for (const name of culprits) ledger.setMissing(name, error.uri);
  };

  return inFlight(work, { names, keepsWrites: true, isReplay: true }, async () => {
    const spans = change.kind === "CommitTransaction" && spansDirectories(change.writes);
    let mayBeLost = work.isSourceLost || change.names.some((name) => hasJustFailedToCopy(ledger, name));
    const outcomes = await mapConcurrently(writesTo(change, names), CATALOG_CALLS_AT_ONCE, (write) =>
      fetchPart(work, transaction, write, spans).catch((error: unknown) => {
        mayBeLost ||= error instanceof CopyFailed || work.signal.aborted;
        fail([write.name], error);
      }),
    );
    // If the source has died, the missing part will never come.
    const isWithheld =
      change.kind === "CommitTransaction" &&
      mayBeLost &&
      !work.isCatchingUp &&
      change.names.some((name) => ledger.isDirty(name));
    if (isWithheld) {
      const problem = `Another table's part of the transaction ${transaction} has not arrived.`;
      fail(
        names.filter((name) => !failed.has(keyOf(name))),
        new NeedsResync(problem, true),
      );
    }
    // No part is put in place before all have come: Hive soon forgets an abort, and would then show it.
    const parts = outcomes.flatMap((outcome) => outcome ?? []);
    const delivered: Delivered[] = [];
    try {
      await mapConcurrently(isWithheld ? [] : parts, CATALOG_CALLS_AT_ONCE, async (part) => {
        try {
          delivered.push({ ...part, records: (await part.fetched?.publish()) ?? [] });
        } catch (error) {
          fail([part.write.name], error);
        }
      });
    } finally {
      for (const { fetched } of parts) fetched?.release();
    }
    // The commit makes their write ids valid without their files.
    if (failed.size > 0) await ledger.journal.flush();
    const ending = replays.writesOf(transaction);
    for (const scope of scopesToEnd(work, transaction, names)) {
      const own = delivered.filter((one) => one.scope === scope);
      try {
        if (change.kind === "CommitTransaction" && !isWithheld) {
          await commit(work, transaction, scope, own);
          replays.forget(scope, transaction);
        } else await replays.abort(scope, transaction);
      } catch (error) {
        fail(
          own.map(({ write }) => write.name),
          error,
        );
        await replays.abort(scope, transaction).catch(() => undefined);
      }
    }
    for (const { write, fetched } of delivered) if (!failed.has(keyOf(write.name))) fetched?.afterCommit?.();
    for (const { table, writeId } of ending) {
      const name = names.find((one) => keyOf(one) === table);
      if (!name || !ledger.recorded.has(table)) continue;
      const open = replays.writesTo(name).map(({ write }) => write.writeId - 1n);
      work.history.of(name).add({ kind: "settled", writeId: least(open[0] ?? writeId, ...open) });
    }
    for (const name of names) if (!failed.has(keyOf(name))) ledger.raiseMark(name, eventId);
  });
}
