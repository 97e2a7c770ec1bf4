import type { Change } from "../../../libs/bus/messages/change.ts";
import { databaseName, isTableName, keyOf, type Name } from "../../../libs/model/names.ts";
import { inScope } from "../../../libs/model/scope.ts";
import { isNewer } from "../../../libs/model/watermarks.ts";
import { BOOTSTRAP_REASON } from "../../../libs/state/layout.ts";
import { lastOfEach } from "../../../libs/support/distinct.ts";
import { abortHiveReplays, adoptReplicas } from "../adoption/adopt.ts";
import { goOnAfterFailback } from "../adoption/after-failback.ts";
import { applyOrMarkDirty, inFlight, markFailed, withRetries } from "../attempt.ts";
import {
  alterDatabase,
  checkedDatabase,
  createDatabase,
  dropDatabase,
  findDatabases,
  findOwnedDatabase,
  ownedTablesIn,
  putDatabase,
} from "../catalog/databases.ts";
import { ownedFunctionsIn, putFunctions } from "../catalog/functions.ts";
import { ensureBase } from "../history/bases.ts";
import { removalsIn } from "./removals.ts";
import { interrupt, type Turn } from "./route-tables.ts";

export async function routeBootstrap(turn: Turn, { databases, reason, eventId }: Change<"Bootstrap">): Promise<void> {
  if (turn.adoption?.isFailback) await goOnAfterFailback(turn, turn.adoption, eventId);
  else if (turn.adoption) await adoptReplicas(turn, turn.adoption, databases, eventId);
  await findDatabases(turn);
  // In any generation, since the one that took a database over may have ended before this.
  if (turn.policy.adopt) await abortHiveReplays(turn);
  const gone = [...turn.databases].filter((database) => !databases.includes(database));
  // One that follows an unreadable event names no databases, and says nothing of them.
  if (turn.ledger.loadedEventId === eventId) {
    turn.brake.foresee(
      gone.flatMap((database) => removalsIn(turn, database)),
      gone.length === turn.databases.size,
    );
  }
  for (const database of new Set([...databases, ...turn.databases])) {
    const name = databaseName(database);
    const goesByEvents = turn.adoption?.databases.includes(database) && turn.ledger.marks.has(keyOf(name));
    if (!goesByEvents) turn.ledger.markDirty(name, `${BOOTSTRAP_REASON} ${reason}`, { heirOf: [name] });
  }
}

export async function routeCheckNames(turn: Turn, { database, tables, reason }: Change<"CheckNames">): Promise<void> {
  const present = new Set(tables);
  try {
    for (const name of await ownedTablesIn(turn, database))
      if (!present.has(name.table) && inScope(turn.policy, name)) turn.ledger.markDirty(name, reason);
  } catch (error) {
    markFailed(turn, { names: [databaseName(database)], keepsWrites: false }, error);
  }
}

async function drop(turn: Turn, name: Name): Promise<void> {
  const tables = turn.ledger.dirtyTablesIn(name.database);
  await interrupt(turn, tables, "Its database is being dropped.", [name]);
  await dropDatabase(turn, name.database);
  for (const table of tables) if (!turn.ledger.isUnsettled(table)) turn.ledger.markClean(table);
}

export async function routeDatabaseEvent(
  turn: Turn,
  change: Change<"CreateDatabase" | "AlterDatabase" | "DropDatabase">,
): Promise<void> {
  const { ledger } = turn;
  const name = databaseName(change.kind === "DropDatabase" ? change.database : change.database.name);
  // What a sweep reads has no event of its own: it stands after the one that it names.
  const mayBeSwept = change.kind === "AlterDatabase" && change.eventId === ledger.markOf(name);
  if (!isNewer(change.eventId, ledger.markOf(name)) && !mayBeSwept) return;
  const dirty = ledger.dirty.get(keyOf(name));
  // A resync that has been begun may be older than this event.
  if (dirty) return ledger.markDirty(name, dirty.reason, { heirOf: [name] });
  const attempt = { names: [name], keepsWrites: false };
  if (change.kind === "CreateDatabase") {
    return applyOrMarkDirty(turn, attempt, change.eventId, () => createDatabase(turn, change.database));
  }
  if (change.kind === "DropDatabase") return applyOrMarkDirty(turn, attempt, change.eventId, () => drop(turn, name));
  // Its tables' earlier events may still be under way, so the mark, which they inherit, stays.
  return applyOrMarkDirty(turn, attempt, ledger.markOf(name), () => alterDatabase(turn, change.database));
}

export async function routeFunctions(turn: Turn, change: Change<"PutFunctions">): Promise<void> {
  const { ledger } = turn;
  const name = databaseName(change.database);
  if (change.eventId < ledger.markOf(name) || ledger.notes.get(keyOf(name))?.kind === "skipped") return;
  const dirty = ledger.dirty.get(keyOf(name));
  if (dirty) return change.isEvent ? ledger.markDirty(name, dirty.reason, { heirOf: [name] }) : undefined;
  const held = await findOwnedDatabase(turn, change.database);
  // Most databases have none, and each sweep asks.
  const isRecorded = turn.history.log === undefined || ledger.recorded.has(keyOf(name));
  if (held && isRecorded && change.functions.length + ownedFunctionsIn(held).length === 0)
    return ledger.setOmission(name, "functions", undefined);
  await applyOrMarkDirty(turn, { names: [name], keepsWrites: false }, ledger.markOf(name), async () => {
    const replica = await checkedDatabase(turn, change.database);
    await ensureBase(turn, name, replica, true);
    await putFunctions(turn, replica, change);
  });
}

async function install(turn: Turn, name: Name, change: Change<"DatabaseSnapshot" | "EmptySnapshot">): Promise<void> {
  const { ledger } = turn;
  if (change.kind === "EmptySnapshot" || change.database === null) {
    await drop(turn, name);
    if (change.kind === "EmptySnapshot" && change.skipped)
      ledger.notes.set(keyOf(name), { kind: "skipped", reason: change.skipped });
    return;
  }
  await putDatabase(turn, change.database);
  const reason = ledger.dirty.get(keyOf(name))?.reason ?? "Its database was dirty.";
  const owned = await ownedTablesIn(turn, name.database);
  turn.brake.foresee(removalsIn(turn, name.database, change.tables));
  const tables = [
    ...change.tables.map((table) => ({ database: name.database, table })),
    ...owned,
    ...removalsIn(turn, name.database).map((held) => held.name),
    ...ledger.dirtyTablesIn(name.database),
    ...ledger.describedIn(name.database).filter(isTableName),
  ];
  for (const table of lastOfEach(tables, keyOf)) {
    ledger.markDirty(table, reason, { heirOf: [name] });
  }
}

/** Its tables are left to resyncs of their own. */
export function routeDatabaseResync(
  turn: Turn,
  name: Name,
  change: Change<"DatabaseSnapshot" | "EmptySnapshot">,
): Promise<void> {
  const { ledger } = turn;
  const attempt = { names: [name], keepsWrites: false };
  return inFlight(turn, attempt, async () => {
    try {
      await withRetries(turn, () => install(turn, name, change));
      ledger.raiseMark(name, change.eventId);
      if (ledger.dirty.get(keyOf(name))?.ticket === change.ticket) ledger.markClean(name);
    } catch (error) {
      markFailed(turn, attempt, error, true);
    }
  });
}
