import type { Table } from "../../../libs/metastore/objects.ts";
import { LAST_ID } from "../../../libs/rules/bookkeeping.ts";
import { DirectorySet } from "../../../libs/rules/directory-set.ts";
import { nameOf } from "../../../libs/rules/names.ts";
import { isOwnedTable, sourceKindOf } from "../../../libs/rules/replica-tables.ts";
import { type OwnedDatabase, partitionsOf, tablesIn } from "../../../libs/service/replicas.ts";
import { Staging } from "../../../libs/staging/staging.ts";
import { forgetReplica } from "../../../libs/state/layout.ts";
import { inOneSpelling, joinUri, pathBelow } from "../../../libs/storage/uri.ts";
import { dropDatabase } from "../catalog/databases.ts";
import { dropTable } from "../catalog/tables.ts";
import type { Context } from "../context.ts";
import { Refused } from "../failures.ts";
import { removeDirectories } from "../files/directories.ts";
import { openContext } from "../open-context.ts";
import { Ledger } from "../state/ledger.ts";
import type { Tenure } from "../tenure.ts";
import { Replays } from "../transactions/replays.ts";

/** Whether an external directory, by its path below the base directory, may be removed. */
type IsRemovable = (path: string) => boolean;

function belowBase({ policy }: Tenure, location: string | undefined): string | undefined {
  return location ? pathBelow(inOneSpelling(policy.externalBaseDir), inOneSpelling(location)) : undefined;
}

/** A directory stays if it holds, or lies in, that of a table which is not being dropped. */
async function findRemovable(tenure: Tenure, doomed: OwnedDatabase[]): Promise<IsRemovable> {
  const { policy, target } = tenure;
  const used = new DirectorySet();
  for (const database of await target.databaseNames()) {
    const isDoomed = doomed.some(({ name }) => name === database);
    for await (const table of tablesIn(target, database)) {
      const location = table.sd?.location;
      if (location && !(isDoomed && isOwnedTable(table, policy.name)) && belowBase(tenure, location) !== undefined)
        used.add(location);
    }
  }
  return (path) => path !== "" && !used.overlaps(joinUri(policy.externalBaseDir, path));
}

/** The table's own, and those of its partitions that lie elsewhere. */
async function externalDirectoriesOf(context: Context, table: Table): Promise<string[]> {
  const { target } = context;
  const own = belowBase(context, table.sd?.location);
  const paths = own === undefined ? [] : [own];
  for await (const partitions of partitionsOf(target, table)) {
    for (const { sd } of partitions) {
      const path = belowBase(context, sd?.location);
      if (path !== undefined && !path.startsWith(`${own}/`)) paths.push(path);
    }
  }
  return paths;
}

async function dropOwned(
  context: Context,
  { source, name }: OwnedDatabase,
  isRemovable: IsRemovable | undefined,
): Promise<void> {
  const { lease, policy, target } = context;
  const base = policy.externalBaseDir;
  // First, so that REPL STATUS does not vouch for a database that is half dropped.
  const held = await target.database(name);
  if (held?.parameters?.delete(LAST_ID)) await target.alterDatabase(held);
  context.databases.add(source);
  for await (const table of tablesIn(target, name)) {
    if (!isOwnedTable(table, policy.name)) continue;
    const isExternal = isRemovable && sourceKindOf(table) === "external";
    const paths = isExternal ? (await externalDirectoriesOf(context, table)).filter(isRemovable) : [];
    lease.assertHeld();
    await dropTable(context, { database: source, table: nameOf(table).table });
    for (const path of paths) await removeDirectories(context, base, [joinUri(base, path)]);
  }
  await dropDatabase(context, source).catch((error: unknown) => {
    // It holds something of another's, so it stays, and the bootstrap fills it again.
    if (!(error instanceof Refused)) throw error;
  });
}

/**
 * Drops a policy's replica, aborts its replays and forgets it. The policy must be held, and `tenure` have the applier's
 * lease. If it is interrupted it can be run again.
 */
export async function tearDown(tenure: Tenure, doomed: OwnedDatabase[], keepsExternalFiles: boolean): Promise<void> {
  const { clock, config, lease, policy, storage, stored } = tenure;
  // An applier that died may have calls on their way.
  if ((await stored.inFlight.count()) > 0) await clock.sleep(config.target.timeoutMs);
  await new Staging(storage, config.staging, policy.name).clearStopped();
  // Before anything is dropped, so that no watermark outlives what it stands for.
  await lease.commit(forgetReplica(stored));
  const ledger = await Ledger.load(tenure);
  await new Replays(tenure, ledger).abortStrays();
  const isRemovable = keepsExternalFiles ? undefined : await findRemovable(tenure, doomed);
  const unbraked = { ...tenure, policy: { ...policy, brake: null } };
  for (const database of doomed) {
    await dropOwned(await openContext(unbraked, ledger, database.identity, 0n), database, isRemovable);
  }
  await ledger.journal.flush();
}
