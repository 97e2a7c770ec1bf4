// Replays on Hive 3, which gives out write ids only in turn and never forgets an abort when asked.
import { MetastoreError } from "../../../metastore.ts";
import { allValidThrough, splitInvalid } from "../call-helpers.ts";
import { AGENT } from "../call-options.ts";
import * as calls from "../calls.ts";
import { isException, unexpectedAnswer } from "../failures.ts";
import * as older from "./calls.ts";
import { allocationsOf } from "./transactions.ts";
import { BEFORE_HIVE_4, type OlderServer, type Translation, translate } from "./translation.ts";

const OWNER = { user: AGENT, host: AGENT };
const SHARED_INSERT_LOCK = { type: 1, operation: 2, transactional: true };
const LockLevel = { table: 2, partition: 3 } as const;

interface Written {
  database: string;
  table: string;
  partition?: string;
}

/** No other call says which of the server's transactions a replay is. */
async function findOrOpen(server: OlderServer, source: bigint, replPolicy: string): Promise<bigint> {
  const request = { count: 1, ...OWNER, replPolicy, sourceTransactions: [source], type: calls.TransactionType.replay };
  const [transaction] = (await server.write(calls.openTransactions, { request })).transactions;
  if (transaction === undefined) throw unexpectedAnswer(server.label, `opened no replay of transaction ${source}`);
  return transaction;
}

async function isOpen(server: OlderServer, source: bigint, replPolicy: string): Promise<boolean> {
  const { highest, open } = splitInvalid(await server.read(older.getTransactions, {}));
  const transaction = await findOrOpen(server, source, replPolicy);
  if (transaction > highest) {
    const request = { transaction: source, replPolicy, type: calls.TransactionType.replay };
    await server.write(calls.commitTransaction, { request });
  }
  return open.includes(transaction);
}

/** The compactor looks only where a committed transaction held an insert's lock. It need not have been granted. */
async function tellCompactor(
  server: OlderServer,
  source: bigint,
  replPolicy: string,
  writes: Written[],
): Promise<void> {
  const transaction = await findOrOpen(server, source, replPolicy);
  const components = writes.map(({ database, table, partition }) => ({
    ...SHARED_INSERT_LOCK,
    level: partition === undefined ? LockLevel.table : LockLevel.partition,
    dbName: database,
    tableName: table,
    partition,
  }));
  await server.write(older.lock, { request: { components, transaction, ...OWNER } });
}

export const REPLAY_TRANSLATIONS: Translation[] = [
  translate(
    calls.allocateWriteIds,
    async (server, { request }) => {
      const { dbName, tableName, replPolicy, allocations } = request;
      const { transaction = 0n, writeId = 0n } = allocations[0] ?? {};
      // The server hangs up on any allocation that it cannot make, which looks like an outage. So all is checked first.
      if (!(await isOpen(server, transaction, replPolicy))) return { allocations: [] };
      const fullName = `${dbName}.${tableName}`;
      const { highest, knows } = await allocationsOf(server, fullName);
      if (highest === 0n && writeId > 1n) {
        // Only a table that has had no write id can be given a start.
        const validWriteIds = allValidThrough(fullName, writeId - 1n);
        await server.write(older.seedWriteIds, { request: { validWriteIds, ...OWNER, dbName, tableName } });
      } else if (writeId !== highest + 1n && !(await knows(writeId))) {
        const problem = `Hive 3 gives out write ids only in turn, and ${writeId} does not follow ${highest} on ${fullName}.`;
        throw new MetastoreError(calls.META, problem, "A resync will bring the table level.");
      }
      return server.write(calls.allocateWriteIds, { request });
    },
    BEFORE_HIVE_4,
  ),

  translate(
    calls.commitTransaction,
    async (server, { request: { writeEvents, ...request } }) => {
      if (writeEvents && request.replPolicy)
        await tellCompactor(server, request.transaction, request.replPolicy, writeEvents);
      await server.write(calls.commitTransaction, { request });
    },
    BEFORE_HIVE_4,
  ),

  translate(
    calls.abortTransaction,
    async (server, { request }) => {
      const { transaction, replPolicy, type } = request;
      if (replPolicy === undefined || type === undefined) return server.write(calls.abortTransaction, { request });
      // An aborted id would hide the rows that a resync brings for it, until the compactor's next round forgets the
      // abort. What the source aborted has no files here, so a commit shows nothing.
      try {
        await server.write(calls.commitTransaction, { request: { transaction, replPolicy, type } });
      } catch (error) {
        if (!isException(error, calls.TRANSACTION_ABORTED, calls.NO_SUCH_TRANSACTION)) throw error;
      }
    },
    BEFORE_HIVE_4,
  ),
];
