// Hive 2's transactions have no write ids, and Skep skips its transactional tables, so there it reports none.

import { MetastoreError } from "../../../metastore.ts";
import type { ValueOf } from "../../thrift/descriptors.ts";
import { knowsWriter, NO_OPEN_ID, splitInvalid } from "../call-helpers.ts";
import * as calls from "../calls.ts";
import { unexpectedAnswer } from "../failures.ts";
import * as older from "./calls.ts";
import { BEFORE_HIVE_4, type OlderServer, type Translation, translate } from "./translation.ts";

type IdList = ValueOf<typeof calls.transactionList>;

const NONE: IdList = { highest: 0n, invalid: [], abortedBits: Buffer.alloc(0) };
const ALL: IdList = { ...NONE, highest: NO_OPEN_ID };

function transactionsOf(server: OlderServer): Promise<IdList> {
  return server.hiveVersion === 2 ? Promise.resolve(NONE) : server.read(older.getTransactions, {});
}

/** Hive 3 answers only for a reader that brings its own list of transactions. */
async function writeIdsSeenBy(server: OlderServer, fullName: string, transactions: IdList): Promise<IdList> {
  if (server.hiveVersion === 2) return NONE;
  const { highest, open, aborted } = splitInvalid(transactions);
  const validTransactions = [highest, open[0] ?? NO_OPEN_ID, open.join(","), aborted.join(",")].join(":");
  const request = { fullTableNames: [fullName], validTransactions };
  const [ids] = (await server.read(older.getWriteIds, { request })).tables;
  if (ids === undefined) throw unexpectedAnswer(server.label, `gave no write ids for ${fullName}`);
  return ids;
}

interface Allocations {
  highest: bigint;
  /** Whether the server still knows which transaction has that id. */
  knows(writeId: bigint): Promise<boolean>;
}

/**
 * To a reader from before the first transaction, Hive 3.1 gives the highest id allocated, and as invalid every id
 * whose transaction it still knows. Later builds give such a reader only the lowest of those.
 */
export async function allocationsOf(server: OlderServer, fullName: string): Promise<Allocations> {
  // In this order, an id that is allocated between the two cannot make Hive 3.1 look like a later build.
  const late = await writeIdsSeenBy(server, fullName, ALL);
  const early = await writeIdsSeenBy(server, fullName, NONE);
  if (late.highest <= early.highest) {
    return { highest: early.highest, knows: async (writeId) => early.invalid.includes(writeId) };
  }
  return { highest: late.highest, knows: (writeId) => knowsWriter(server, fullName, writeId) };
}

export const TRANSACTION_TRANSLATIONS: Translation[] = [
  translate(calls.getTransactions, transactionsOf),

  translate(calls.getHighestWriteId, async (server, { request: { dbName, tableName } }) => ({
    writeId: (await allocationsOf(server, `${dbName}.${tableName}`)).highest,
  })),

  translate(
    calls.getWriteIds,
    async (server, { request: { fullTableNames, writeId } }) => {
      const [tables, transactions] = [[] as IdList[], await transactionsOf(server)];
      for (const fullName of fullTableNames) {
        if (writeId !== undefined && !(await (await allocationsOf(server, fullName)).knows(writeId))) {
          throw new MetastoreError(calls.META, `${fullName} has the invalid write id ${writeId}.`, "It is forgotten.");
        }
        tables.push(await writeIdsSeenBy(server, fullName, transactions));
      }
      return { tables };
    },
    BEFORE_HIVE_4,
  ),

  // There is no log of writes, so a commit's files are found by listing.
  translate(calls.getWriteEvents, async () => []),
];
