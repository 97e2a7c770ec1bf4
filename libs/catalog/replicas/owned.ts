import type { Policy } from "../../config/config.ts";
import { databaseName, nameOf } from "../../model/names.ts";
import type { Database, Partition, Table } from "../../model/objects.ts";
import { inScope, targetDatabaseOf } from "../../model/scope.ts";
import { isPartitioned } from "../../model/tables.ts";
import { chunksOf } from "../../support/async/concurrency.ts";
import type { Metastore, MetastoreReader } from "../metastore.ts";
import { SOURCE_FOR } from "./bookkeeping.ts";
import { sourceDatabaseOf, sourceIdentityOf } from "./replica-databases.ts";
import { isOwnedTable } from "./replica-tables.ts";

const TABLES_PER_CALL = 100;
const PARTITIONS_PER_CALL = 500;

export interface OwnedDatabase {
  /** On the source, and on the target. */
  source: string;
  name: string;
  /** Of the metastore that it was replicated from, which need not be the present source. */
  identity: string;
  tables: number;
}

export async function* tablesIn(target: MetastoreReader, database: string): AsyncIterable<Table> {
  for (const names of chunksOf(await target.tableNames(database), TABLES_PER_CALL)) {
    yield* await target.tables(database, names);
  }
}

export async function* partitionsOf(metastore: MetastoreReader, table: Table): AsyncIterable<Partition[]> {
  const names = isPartitioned(table) ? await metastore.partitionNames(nameOf(table)) : [];
  for (const chunk of chunksOf(names, PARTITIONS_PER_CALL)) yield await metastore.partitions(nameOf(table), chunk);
}

export async function dropEmptyDatabase(target: Metastore, held: Database): Promise<void> {
  const parameters = new Map(held.parameters);
  // Hive refuses to drop a database that has this.
  if (parameters.delete(SOURCE_FOR)) await target.alterDatabase({ ...held, parameters });
  await target.dropDatabase(held.name);
}

/** The target's databases that the policy made and still leads to. It only reads. */
export async function findOwnedDatabases(
  target: MetastoreReader,
  namespace: string,
  policy: Policy,
): Promise<OwnedDatabase[]> {
  const owned: OwnedDatabase[] = [];
  for (const name of await target.databaseNames()) {
    const replica = await target.database(name);
    const identity = (replica && sourceIdentityOf(replica)) ?? "";
    const source = replica && sourceDatabaseOf(replica, { namespace, policy: policy.name, source: identity });
    if (source === undefined || !inScope(policy, databaseName(source)) || targetDatabaseOf(policy, source) !== name)
      continue;
    let tables = 0;
    for await (const table of tablesIn(target, name))
      if (isOwnedTable(table, policy.name) && inScope(policy, { ...nameOf(table), database: source })) tables++;
    owned.push({ source, name, identity, tables });
  }
  return owned;
}
