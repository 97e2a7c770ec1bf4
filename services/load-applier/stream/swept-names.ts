import type { Change } from "../../../libs/bus/messages/change.ts";
import { databaseName, keyOf, type Name } from "../../../libs/model/names.ts";
import { inScope, targetDatabaseOf } from "../../../libs/model/scope.ts";
import { isNewer } from "../../../libs/model/watermarks.ts";
import type { Lanes } from "../../../libs/support/async/lanes.ts";
import { messageOf } from "../../../libs/support/errors/errors.ts";
import { markFailed } from "../attempt.ts";
import { findOwned } from "../catalog/replicas.ts";
import type { Work } from "../context.ts";
import { endVanished, momentOf } from "../history/bases.ts";
import { nameClaims } from "./claims.ts";

const REASON = "A sweep did not find it on the source.";

/**
 * Finds the replicas whose original has gone with no event. It does not wait for a database's tables, since all of
 * them would then wait behind the slowest, so it leaves out each name that has a change on its way.
 */
export async function checkSweptNames(work: Work, change: Change<"SweepNames">, lanes: Lanes): Promise<void> {
  const { clock, databases, ledger, log, policy, target } = work;
  const { database, names, begunAt } = change;
  const isSettled = (name: Name): boolean =>
    !ledger.isDirty(name) &&
    !isNewer(ledger.markOf(name), begunAt) &&
    ledger.notes.get(keyOf(name))?.kind !== "skipped" &&
    !nameClaims(name)
      .slice(0, 1)
      .some((claim) => lanes.isBusy(claim));
  const found = new Set(names);
  const mayExist = (name: Name): boolean =>
    found.has(name.table ?? name.database) ||
    !inScope(policy, name) ||
    !isSettled(name) ||
    ledger.recorded.has(keyOf(name));
  await endVanished(work, database, momentOf(clock, change), mayExist).catch((error: unknown) => {
    work.signal.throwIfAborted();
    log.warn({}, `The history could not be read: ${messageOf(error)}`);
  });

  if (database === null) {
    const surplus = [...databases].filter((one) => !found.has(one)).map(databaseName);
    for (const name of surplus.filter(isSettled)) ledger.markDirty(name, REASON);
    return;
  }
  const home = databaseName(database);
  if (!isSettled(home)) return;
  if (!databases.has(database)) return ledger.markDirty(home, "It is missing on the target.");
  try {
    for (const table of await target.tableNames(targetDatabaseOf(policy, database))) {
      const name = { database, table };
      if (found.has(table) || !inScope(policy, name) || !isSettled(name)) continue;
      if ((await findOwned(work, name)) && isSettled(name)) ledger.markDirty(name, REASON);
    }
  } catch (error) {
    markFailed(work, { names: [home], keepsWrites: false }, error);
  }
}
