import type { Owner } from "../../transactions.ts";
import { AGENT } from "./call-options.ts";
import type { RawCaller } from "./caller.ts";
import { openTransactions } from "./calls.ts";
import { unexpectedAnswer } from "./failures.ts";

/** One that replays none of the source's. `type` is a TransactionType. */
export async function openOwnTransaction(pool: RawCaller, owner: Owner, type?: number): Promise<bigint> {
  const request = { count: 1, ...owner, agent: AGENT, type };
  const [transaction] = (await pool.write(openTransactions, { request })).transactions;
  if (transaction === undefined) throw unexpectedAnswer(pool.label, "opened no transaction");
  return transaction;
}
