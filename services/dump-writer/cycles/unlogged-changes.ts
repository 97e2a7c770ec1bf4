// What a sweep must look for because an older source logs nothing for it.

import type { Change } from "../../../libs/bus/messages/change.ts";
import { constraintNames } from "../../../libs/catalog/constraints.ts";
import { formatOf } from "../../../libs/formats/formats.ts";
import { type Name, nameOf } from "../../../libs/model/names.ts";
import type { TableName } from "../../../libs/model/objects.ts";
import { reasonToSkipTable } from "../../../libs/model/tables.ts";
import { CATALOG_CALLS_AT_ONCE } from "../../../libs/support/async/budgets.ts";
import { chunksOf, mapConcurrently } from "../../../libs/support/async/concurrency.ts";
import { type Context, TABLES_PER_CALL } from "../context.ts";

/** Hive 2 logs no constraint, and Hive 3 no default or check, so a table may have gained its first one unseen. */
export async function tablesWithConstraints(
  { source }: Context,
  databases: string[],
  isWanted: (name: Name) => boolean,
): Promise<TableName[]> {
  if ((await source.abilities()).logsAllConstraints) return [];
  const found: TableName[] = [];
  for (const database of databases) {
    const names = (await source.tableNames(database)).filter((table) => isWanted({ database, table }));
    for (const chunk of chunksOf(names, TABLES_PER_CALL)) {
      const tables = (await source.tables(database, chunk)).filter(
        (table) => formatOf(table).hasData && !reasonToSkipTable(table),
      );
      await mapConcurrently(tables.map(nameOf), CATALOG_CALLS_AT_ONCE, async (name) => {
        if (constraintNames(await source.constraints(name)).length > 0) found.push(name);
      });
    }
  }
  return found;
}

/** Hive 2 logs no alter of a database. */
export async function sweepDatabases(
  { history, outbox, source }: Context,
  all: Name[],
  begunAt: bigint,
): Promise<void> {
  if ((await source.abilities()).logsDatabaseAlters) return;
  for (const names of chunksOf(all, TABLES_PER_CALL)) {
    const read = await mapConcurrently(names, CATALOG_CALLS_AT_ONCE, async (name) => ({
      name,
      database: await source.database(name.database),
    }));
    await history.catchUp();
    const { eventId } = outbox.cursor;
    const changes = read.flatMap(({ name, database }): Change[] =>
      database && !history.replacedAfter(begunAt, name) ? [{ kind: "AlterDatabase", eventId, database }] : [],
    );
    await outbox.send({ type: "SWEEP", changes });
  }
}
