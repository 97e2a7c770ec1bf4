import { map, optional, required, string, struct } from "../../thrift/descriptors.ts";
import { method } from "../../thrift/messages.ts";
import type { RawCaller } from "./caller.ts";
import { META } from "./calls.ts";
import { isUnknownMethod } from "./failures.ts";

const getReplayedTransactions = method(
  "get_replayed_txns_for_policy",
  { scope: required(1, string) },
  struct("ReplayedTxnsForPolicyResult", { targetsBySource: optional(1, map(string, string)) }),
  [META],
);

export async function readReplayedTransactions(pool: RawCaller, scope: string): Promise<bigint[] | undefined> {
  try {
    const { targetsBySource } = await pool.read(getReplayedTransactions, { scope }, { subject: scope });
    return [...(targetsBySource?.keys() ?? [])].map(BigInt);
  } catch (error) {
    if (isUnknownMethod(error)) return undefined;
    throw error;
  }
}
