import { withDirectory } from "../../../libs/catalog/database-directory.ts";
import {
  numberIn,
  SOURCE_FOR,
  VERSION_MARKER,
  withoutBookkeeping,
} from "../../../libs/catalog/replicas/bookkeeping.ts";
import { dropEmptyDatabase, tablesIn } from "../../../libs/catalog/replicas/owned.ts";
import { promotionOf } from "../../../libs/catalog/replicas/promotion.ts";
import {
  describeOwner,
  lineageEntry,
  lineageOf,
  loadedByHiveThrough,
  markedWithStore,
  OTHERS_DATABASE_REMEDY,
  replicaDatabase,
  sourceDatabaseOf,
} from "../../../libs/catalog/replicas/replica-databases.ts";
import { isOwnedTable } from "../../../libs/catalog/replicas/replica-tables.ts";
import { recordDatabase } from "../../../libs/formats/record-replica.ts";
import { textOf } from "../../../libs/history/facts.ts";
import { NeedsResync, Refused } from "../../../libs/model/failures.ts";
import { databaseName, keyOf, type Name, nameFromKey } from "../../../libs/model/names.ts";
import { type Database, DEFAULT_DATABASE, type TableName } from "../../../libs/model/objects.ts";
import { describeKept, inScope, KEPT_FOR_TABLES, targetDatabaseOf } from "../../../libs/model/scope.ts";
import type { Ledger } from "../../../libs/replica/ledger.ts";
import { CATALOG_CALLS_AT_ONCE } from "../../../libs/support/async/budgets.ts";
import { mapConcurrently } from "../../../libs/support/async/concurrency.ts";
import { isEquivalent } from "../../../libs/support/equivalence.ts";
import { refuseHiveReplica } from "../adoption/request.ts";
import type { Context } from "../context.ts";
import { ensureBase } from "../history/bases.ts";
import { ownedFunctionsIn } from "./functions.ts";
import { dropTable, noteStrayProperties } from "./tables.ts";

const REVIVED = "It was dropped, and the target has it again, as after a restore.";

/** An operator turns it on, on the replica. */
function noteRecycling({ recycling }: Context["history"], replica: Database | undefined): void {
  if (replica?.parameters?.get(SOURCE_FOR)) recycling.add(replica.name);
  else if (replica) recycling.delete(replica.name);
}

async function readOwned(
  { history, owner, policy, target }: Pick<Context, "history" | "owner" | "policy" | "target">,
  source: string,
): Promise<Database | undefined> {
  const replica = await target.database(targetDatabaseOf(policy, source));
  noteRecycling(history, replica);
  return replica && sourceDatabaseOf(replica, owner) === source ? replica : undefined;
}

/** A watermark outlasts a drop, and a version marker does not. */
function wasDropped(ledger: Ledger, database: string): boolean {
  const name = databaseName(database);
  return ledger.marks.has(keyOf(name)) && !ledger.versionMarkers.has(keyOf(name)) && !ledger.isDirty(name);
}

/** For after an outage: a dropped database has no version marker that could show a restore. Gives those that it marks. */
export async function markRevivedDatabases(
  context: Pick<Context, "history" | "ledger" | "owner" | "policy" | "target">,
): Promise<Name[]> {
  const { ledger } = context;
  const revived: Name[] = [];
  for (const name of ledger.marks.keys().map(nameFromKey)) {
    if (name.table !== null || !wasDropped(ledger, name.database)) continue;
    if (!(await readOwned(context, name.database)) || !wasDropped(ledger, name.database)) continue;
    ledger.markDirty(name, REVIVED);
    revived.push(name);
  }
  return revived;
}

/** The state has been lost since a failover. The databases that it promoted still fence the old stream. */
async function standStill(
  { clock, lease, stored }: Pick<Context, "clock" | "lease" | "stored">,
  database: string,
): Promise<never> {
  await lease.commit([stored.hold.set({ kind: "failover", since: clock.now() })]);
  throw new Refused(
    `A failover promoted the target's database ${database}.`,
    "The policy stands still until `skep failback`, or until `skep remove` ends it.",
  );
}

/** A replica must not come back to a database that it came from. */
async function refuseLoop({ policy, target }: Pick<Context, "policy" | "target">, source: Database): Promise<void> {
  const lineage = lineageOf(source);
  if (lineage.length === 0) return;
  if (!lineage.includes(lineageEntry(await target.identity(), targetDatabaseOf(policy, source.name.toLowerCase()))))
    return;
  throw new Refused(
    `The source's database ${source.name} is itself a replica of the target's, so this would make a loop.`,
    "Stop one of the two directions. `skep failover` and `skep failback` turn a policy round.",
  );
}

/** Finds the policy's replicas on the target. */
export async function findDatabases(context: Context): Promise<void> {
  const { databases, ledger, owner, policy, target } = context;
  await mapConcurrently(await target.databaseNames(), CATALOG_CALLS_AT_ONCE, async (name) => {
    const replica = await target.database(name);
    if (replica && promotionOf(replica, owner)) await standStill(context, name);
    const source = replica && sourceDatabaseOf(replica, owner);
    if (!replica || source === undefined) return;
    if (inScope(policy, databaseName(source)) && targetDatabaseOf(policy, source) === name) {
      databases.add(source);
      noteRecycling(context.history, replica);
      if (wasDropped(ledger, source)) ledger.markDirty(databaseName(source), REVIVED);
      // The last applier may have died between writing a version marker and recording it.
      const [key, versionMarker] = [keyOf(databaseName(source)), numberIn(replica, VERSION_MARKER) ?? 0n];
      if (versionMarker > (ledger.versionMarkers.get(key) ?? 0n)) ledger.versionMarkers.set(key, versionMarker);
    } else {
      // A slip in `databases` or `rename` must not cost the only other copy of a whole database.
      ledger.notes.set(keyOf(databaseName(name)), { kind: "skipped", reason: describeKept(databaseName(name)) });
    }
  });
}

/** For an applier that starts: the target may have lost whole databases while none ran. */
export function markLostDatabases({ databases, ledger }: Pick<Context, "databases" | "ledger">): void {
  for (const name of ledger.versionMarkers.keys().map(nameFromKey)) {
    if (!databases.has(name.database) && !ledger.isDirty(name)) ledger.markDirty(name, "It is missing on the target.");
  }
}

export async function findOwnedDatabase(
  context: Pick<Context, "databases" | "history" | "owner" | "policy" | "target">,
  source: string,
): Promise<Database | undefined> {
  const replica = await readOwned(context, source);
  if (replica === undefined) context.databases.delete(source);
  return replica;
}

/** The source's names for the tables that the policy has made in a database. */
export async function ownedTablesIn(
  { brake, databases, policy, target }: Pick<Context, "brake" | "databases" | "policy" | "target">,
  database: string,
): Promise<TableName[]> {
  if (!databases.has(database)) return [];
  const owned: TableName[] = [];
  for await (const table of tablesIn(target, targetDatabaseOf(policy, database))) {
    if (isOwnedTable(table, policy.name)) owned.push({ database, table: table.tableName.toLowerCase() });
  }
  for (const name of owned) if (inScope(policy, name)) brake.discover(name);
  return owned;
}

/** Makes or updates the replica. An empty database that is nobody's replica is taken over. */
export async function putDatabase(context: Context, source: Database): Promise<void> {
  const { databases, ledger, owner, policy, target } = context;
  const sourceName = source.name.toLowerCase();
  const name = targetDatabaseOf(policy, sourceName);
  await refuseLoop(context, source);
  const held = await target.database(name);
  if (held && sourceDatabaseOf(held, owner) !== sourceName) {
    databases.delete(sourceName);
    if (loadedByHiveThrough(held) !== undefined) await refuseHiveReplica(context, sourceName, held);
    const other = describeOwner(held);
    if (other !== undefined || (await target.tableNames(name)).length > 0) {
      throw new Refused(
        `The target's database ${name} is ${other ?? `not empty, and the policy ${policy.name} did not make it`}.`,
        OTHERS_DATABASE_REMEDY,
      );
    }
  }
  const placed = await withDirectory(target, policy, replicaDatabase(source, name, owner, held));
  const wanted = markedWithStore(placed, context.config.store);
  await (held ? target.alterDatabase(wanted) : target.createDatabase(wanted));
  databases.add(sourceName);
  const draft = context.history.of(databaseName(sourceName));
  await recordDatabase(context, draft, wanted);
  draft.note(draft.moment?.isEvent ? "created" : "resynced");
  ledger.versionMarkers.set(keyOf(databaseName(sourceName)), numberIn(wanted, VERSION_MARKER) ?? 0n);
  ledger.forget(databaseName(sourceName));
  noteStrayProperties(context, databaseName(sourceName), source);
}

export async function createDatabase(context: Context, source: Database): Promise<void> {
  await putDatabase(context, source);
  if ((await ownedTablesIn(context, source.name.toLowerCase())).some((name) => inScope(context.policy, name))) {
    throw new NeedsResync("The target still has tables of an earlier database of that name.");
  }
}

/** The replica, unless the target has lost it or gone back in time. */
export async function checkedDatabase(
  context: Pick<Context, "databases" | "history" | "ledger" | "owner" | "policy" | "target">,
  source: string,
): Promise<Database> {
  const held = await findOwnedDatabase(context, source);
  if (held === undefined) throw new NeedsResync("It is missing on the target.");
  if (
    (numberIn(held, VERSION_MARKER) ?? 0n) !== (context.ledger.versionMarkers.get(keyOf(databaseName(source))) ?? 0n)
  ) {
    throw new NeedsResync("The target does not have it as it was last written: it was restored, or written late.");
  }
  return held;
}

export async function alterDatabase(context: Context, source: Database): Promise<void> {
  await refuseLoop(context, source);
  const held = await checkedDatabase(context, source.name.toLowerCase());
  const wanted = replicaDatabase(source, held.name, context.owner, held);
  if (!isEquivalent(held, wanted)) {
    const name = databaseName(source.name.toLowerCase());
    await ensureBase(context, name, held);
    await context.target.alterDatabase(wanted);
    context.history.of(name).add({ kind: "database", object: textOf("Database", wanted) });
  }
  noteStrayProperties(context, databaseName(source.name.toLowerCase()), source);
}

export async function dropDatabase(context: Context, source: string): Promise<void> {
  const { brake, databases, ledger, policy, target } = context;
  const held = await findOwnedDatabase(context, source);
  if (held) {
    databases.add(source);
    await ensureBase(context, databaseName(source), held, true);
    const owned = await ownedTablesIn(context, source);
    const tables = owned.filter((name) => inScope(policy, name));
    brake.foresee(
      tables.map((name) => ({ name, tables: 1, bytes: 0 })),
      databases.size === 1,
    );
    for (const name of tables) await dropTable(context, name);
    for (const name of ownedFunctionsIn(held)) await target.dropFunction(held.name, name);
    if (tables.length < owned.length) {
      context.history.gone(databaseName(source), null);
      return ledger.notes.set(keyOf(databaseName(source)), { kind: "skipped", reason: KEPT_FOR_TABLES });
    }
    const stranger = (await target.tableNames(held.name))[0] ?? (await target.functions(held.name))[0]?.functionName;
    if (held.name === DEFAULT_DATABASE) {
      await target.alterDatabase({ ...held, parameters: withoutBookkeeping(held.parameters) });
    } else if (stranger !== undefined) {
      throw new Refused(
        `The target's database ${held.name} holds ${stranger}, which the policy ${policy.name} did not make.`,
        "Move that to another database there, so that this one can be dropped.",
      );
    } else await dropEmptyDatabase(target, held);
  }
  context.history.gone(databaseName(source), held ? context.history.dropping(databaseName(source)) : null);
  databases.delete(source);
  ledger.versionMarkers.delete(keyOf(databaseName(source)));
  for (const name of ledger.describedIn(source)) ledger.forget(name);
  for (const name of ledger.holdings.keys().map(nameFromKey)) if (name.database === source) brake.forget(name);
}
