// A read-only transaction of Skep's own, by which it holds back the server's cleaner as a query would.

import type { TableName } from "../../../model/objects.ts";
import type { Owner } from "../../transactions.ts";
import { i64, map, required, string } from "../thrift/descriptors.ts";
import { method } from "../thrift/messages.ts";
import { fullName } from "./call-helpers.ts";
import type { RawCaller } from "./caller.ts";
import {
  commitTransaction,
  META,
  NO_SUCH_TRANSACTION,
  request,
  TRANSACTION_ABORTED,
  TransactionType,
} from "./calls.ts";
import { isException } from "./failures.ts";
import { openOwnTransaction } from "./own-transaction.ts";

const FIRST_WRITE_ID = 1n;

const heartbeat = method("heartbeat", request("HeartbeatRequest", { transaction: required(2, i64) }), undefined, [
  "NoSuchLockException",
  NO_SUCH_TRANSACTION,
  TRANSACTION_ABORTED,
]);

const addLowestWriteIds = method(
  "add_write_ids_to_min_history",
  { transaction: required(1, i64), writeIds: required(2, map(string, i64)) },
  undefined,
  [META],
);

const about = (transaction: bigint): { subject: string } => ({ subject: `transaction ${transaction}` });

function unlessEnded(error: unknown): void {
  if (!isException(error, NO_SUCH_TRANSACTION, TRANSACTION_ABORTED)) throw error;
}

export function beginReading(pool: RawCaller, owner: Owner): Promise<bigint> {
  return openOwnTransaction(pool, owner, TransactionType.readOnly);
}

export async function keepReading(pool: RawCaller, transaction: bigint, tables: TableName[]): Promise<void> {
  const writeIds = new Map(tables.map((name) => [fullName(name), FIRST_WRITE_ID]));
  try {
    await pool.write(heartbeat, { request: { transaction } }, about(transaction));
    if (writeIds.size > 0) await pool.write(addLowestWriteIds, { transaction, writeIds }, about(transaction));
  } catch (error) {
    unlessEnded(error);
  }
}

export async function endReading(pool: RawCaller, transaction: bigint): Promise<void> {
  await pool.write(commitTransaction, { request: { transaction } }, about(transaction)).catch(unlessEnded);
}
