import { LAST_ID, numberIn } from "../../../libs/rules/bookkeeping.ts";
import { databaseName, keyOf, nameFromKey, nameOf } from "../../../libs/rules/names.ts";
import { isOwnedTable } from "../../../libs/rules/replica-tables.ts";
import { tablesIn } from "../../../libs/service/replicas.ts";
import { type Adoption, BOOTSTRAP_REASON } from "../../../libs/state/layout.ts";
import { findOwnedDatabase } from "../catalog/databases.ts";
import type { Context } from "../context.ts";
import { distrustUnfinished, unfinishedWritesOf } from "./unfinished-writes.ts";

/**
 * Lets the databases that a failback has claimed go on by events from the promotion. If those have expired, which
 * `firstEventId` shows, they get no watermark, and so are compared in full.
 */
export async function goOnAfterFailback(context: Context, adoption: Adoption, firstEventId: bigint): Promise<void> {
  const { brake, ledger, policy, stored, target } = context;
  const diverged = [...(await stored.diverged.all())].map(([key, reason]) => ({ name: nameFromKey(key), reason }));
  for (const database of adoption.databases) {
    const held = await findOwnedDatabase(context, database);
    const eventId = held && numberIn(held, LAST_ID);
    if (held === undefined || eventId === undefined || eventId < firstEventId) continue;
    for await (const table of tablesIn(target, held.name)) {
      if (!isOwnedTable(table, policy.name)) continue;
      const name = { database, table: nameOf(table).table };
      brake.discover(name);
      const unfinished = await unfinishedWritesOf(context, table);
      if (unfinished) distrustUnfinished(context, name, unfinished);
    }
    for (const { name, reason } of diverged)
      if (name.database === database) ledger.markDirty(name, `${BOOTSTRAP_REASON} ${reason}`);
    ledger.stamps.set(keyOf(databaseName(database)), 0n);
    ledger.raiseMark(databaseName(database), eventId);
  }
}
