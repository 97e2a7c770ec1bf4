import { tablesIn } from "../../../libs/operations/replicas.ts";
import { least } from "../../../libs/rules/ids.ts";
import { databaseName, keyOf, nameFromKey, nameOf } from "../../../libs/rules/names.ts";
import { isOwnedTable, LAST_ID, numberIn } from "../../../libs/rules/replica-objects.ts";
import { kindOf } from "../../../libs/rules/table-kind.ts";
import { type Adoption, BOOTSTRAP_REASON } from "../../../libs/state/layout.ts";
import { findOwnedDatabase } from "../catalog/databases.ts";
import type { Context } from "../context.ts";

const ABORTED_FILES = `${BOOTSTRAP_REASON} It may hold the files of aborted writes, which a replica must not.`;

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
      const { open = [], aborted = [] } = kindOf(table) === "transactional" ? await target.writeIds(nameOf(table)) : {};
      const [first, ...others] = [...open, ...aborted];
      if (first === undefined) continue;
      // Any later snapshot makes those write ids valid, and looks only above what it trusts.
      ledger.markDirty(name, ABORTED_FILES, { keepsWrites: true });
      ledger.limitIntactThrough(name, others.reduce((lowest, id) => least(lowest, id), first) - 1n);
    }
    for (const { name, reason } of diverged)
      if (name.database === database) ledger.markDirty(name, `${BOOTSTRAP_REASON} ${reason}`);
    ledger.stamps.set(keyOf(databaseName(database)), 0n);
    ledger.raiseMark(databaseName(database), eventId);
  }
}
