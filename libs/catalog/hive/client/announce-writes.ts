import type { Owner, WrittenPartitions } from "../../transactions.ts";
import { i32, i64, list, required, string } from "../thrift/descriptors.ts";
import { method } from "../thrift/messages.ts";
import { inBatches } from "./batches.ts";
import { about, nameFields } from "./call-helpers.ts";
import type { RawCaller } from "./caller.ts";
import { abortTransaction, commitTransaction, NO_SUCH_TRANSACTION, request, TRANSACTION_ABORTED } from "./calls.ts";
import { openOwnTransaction } from "./own-transaction.ts";

/** Unlike an update or a delete, it conflicts with no other transaction. */
const INSERT = 2;

const addWrittenPartitions = method(
  "add_dynamic_partitions",
  request("AddDynamicPartitions", {
    transaction: required(1, i64),
    writeId: required(2, i64),
    dbName: required(3, string),
    tableName: required(4, string),
    partitions: required(5, list(string)),
    operation: required(6, i32),
  }),
  undefined,
  [NO_SUCH_TRANSACTION, TRANSACTION_ABORTED],
);

/** A replay will not do: its commit passes over the partitions that it was told of in this way. */
export async function announceWrites(pool: RawCaller, writes: WrittenPartitions[], owner: Owner): Promise<void> {
  const transaction = await openOwnTransaction(pool, owner);
  try {
    for (const { name, writeId, partitions: all } of writes) {
      await inBatches(all, (partitions) => {
        const written = { transaction, writeId, ...nameFields(name), partitions, operation: INSERT };
        return pool.write(addWrittenPartitions, { request: written }, about(name));
      });
    }
    await pool.write(commitTransaction, { request: { transaction } });
  } catch (error) {
    // Failing that, it times out.
    await pool.write(abortTransaction, { request: { transaction } }).catch(() => undefined);
    throw error;
  }
}
