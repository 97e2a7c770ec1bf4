// While another client's transaction has its id but no row yet, Hive counts that id as open. It then has no user for it,
// fails to write its answer, and hangs up. That is no outage, and passes within the second that it waits for such a row.

import { setTimeout as sleep } from "node:timers/promises";
import { isUnavailable } from "../../../support/async/retry.ts";
import type { OpenTransaction } from "../../transactions.ts";
import { TimeoutError } from "../thrift/connection.ts";
import type { RawCaller } from "./caller.ts";
import { getTransactionInfo, OPEN_TRANSACTION_STATE } from "./calls.ts";
import { unexpectedAnswer } from "./failures.ts";

const TRIES = 20;
const PAUSE_MS = 250;

/** `ping` throws unless the server answers. */
export async function readOpenTransactions(pool: RawCaller, ping: () => Promise<unknown>): Promise<OpenTransaction[]> {
  for (let tries = 0; tries < TRIES; tries++) {
    try {
      const { transactions } = await pool.read(getTransactionInfo, {});
      return transactions
        .filter(({ state }) => state === OPEN_TRANSACTION_STATE)
        .map(({ id, user, host }) => ({ id, user, host }));
    } catch (error) {
      if (!isUnavailable(error) || (error as Error).cause instanceof TimeoutError) throw error;
    }
    await ping();
    await sleep(PAUSE_MS);
  }
  throw unexpectedAnswer(pool.label, "hung up each time that it was asked who has transactions open");
}
