import { chunksOf } from "../../../libs/async/concurrency.ts";
import type { Policy } from "../../../libs/config/config.ts";
import type { MetastoreReader } from "../../../libs/metastore/metastore.ts";
import type { Table } from "../../../libs/metastore/objects.ts";
import { databaseName } from "../../../libs/rules/names.ts";
import { isOwnedTable, sourceDatabaseOf } from "../../../libs/rules/replica-objects.ts";
import { inScope, targetDatabaseOf } from "../../../libs/rules/scope.ts";

const TABLES_PER_CALL = 100;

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

/** The target's databases that the policy made and still leads to. It only reads. */
export async function findOwnedDatabases(
  target: MetastoreReader,
  namespace: string,
  policy: Policy,
): Promise<OwnedDatabase[]> {
  const owned: OwnedDatabase[] = [];
  for (const name of await target.databaseNames()) {
    const replica = await target.database(name);
    const identity = replica?.parameters?.get("skep.source") ?? "";
    const source = replica && sourceDatabaseOf(replica, { namespace, policy: policy.name, source: identity });
    if (source === undefined || !inScope(policy, databaseName(source)) || targetDatabaseOf(policy, source) !== name)
      continue;
    let tables = 0;
    for await (const table of tablesIn(target, name)) if (isOwnedTable(table, policy.name)) tables++;
    owned.push({ source, name, identity, tables });
  }
  return owned;
}
