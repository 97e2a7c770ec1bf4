import type { SkepError } from "../support/errors/errors.ts";
import type { TransactionManager, Transactions, WriteIds } from "./transactions.ts";

const none = async (): Promise<never[]> => [];

/** For a catalog that has none: a read finds none, and a write is refused. These are fields, so they can be copied. */
export class NoTransactions implements TransactionManager {
  readonly #refusal: () => SkepError;

  constructor(refusal: () => SkepError) {
    this.#refusal = refusal;
  }

  writeIds = async (): Promise<WriteIds> => ({ highest: 0n, open: [], aborted: [] });
  knowsWriterOf = async (): Promise<boolean> => false;
  highestAllocatedWriteId = async (): Promise<bigint> => 0n;
  transactions = async (): Promise<Transactions> => ({ highest: 0n, open: [], aborted: [] });
  openTransactions = none;
  replayedTransactions = none;
  transactionsLocking = none;
  writeRecords = none;
  compactions = none;
  uncleanedCompactions = none;
  pastCompactions = none;
  openReplay = (): Promise<never> => Promise.reject(this.#refusal());
  allocateWriteId = this.openReplay;
  commitReplay = this.openReplay;
  announceWrites = this.openReplay;
  beginReading = this.openReplay;
  // None is ever open, so there is nothing to do to one.
  abortReplay = async (): Promise<void> => {};
  abortTransaction = this.abortReplay;
  keepReading = this.abortReplay;
  endReading = this.abortReplay;
}
