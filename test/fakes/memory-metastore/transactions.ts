import type { Owner, WriteRecord } from "../../../libs/catalog/transactions.ts";
import { logEvent } from "./log.ts";
import { findDatabase, fullName, refuse, type Server, type Transaction } from "./state.ts";
import { writeIdsOf } from "./write-ids.ts";

export function open(server: Server, details: Pick<Transaction, "user" | "host" | "replay">): bigint {
  const id = ++server.state.lastTransaction;
  server.state.transactions.set(id, { ...details, state: "open", locked: new Set() });
  logEvent(server, "OPEN_TXN", { txnIds: null, fromTxnId: id, toTxnId: id });
  return id;
}

/** Hive logs nothing of a read-only transaction. */
export function beginReading({ state }: Server, owner: Owner): bigint {
  state.transactions.set(++state.lastTransaction, { ...owner, state: "open", locked: new Set(), isReadOnly: true });
  return state.lastTransaction;
}

export function endReading({ state }: Server, id: bigint): void {
  if (state.transactions.get(id)?.state === "open") state.transactions.delete(id);
}

export function requireOpen({ state }: Server, id: bigint): Transaction {
  const transaction = state.transactions.get(id) ?? refuse("NoSuchTxnException", `no transaction ${id} is open`);
  if (transaction.state === "aborted") refuse("TxnAbortedException", `the transaction ${id} was aborted`);
  return transaction;
}

/** A second commit does nothing. */
export function commit(server: Server, id: bigint): void {
  const { state } = server;
  if (!state.transactions.has(id) && id <= state.lastTransaction) return;
  requireOpen(server, id);
  state.transactions.delete(id);
  const { databases, writeIds } = writtenBy(server, id);
  const unfilled = { tables: null, partitions: null, tableObjs: null, partitionObjs: null, files: null };
  logEvent(server, "COMMIT_TXN", { txnid: id, writeIds, databases, ...unfilled });
}

/** A second abort does nothing. A replay that is aborted this way, from outside, marks its database as broken. */
export function abort(server: Server, id: bigint, { event = true } = {}): void {
  if (server.state.transactions.get(id)?.state === "aborted") return;
  const transaction = requireOpen(server, id);
  const scope = transaction.replay?.scope;
  if (scope !== undefined) {
    findDatabase(server, scope.split(".")[0] ?? "")?.database.parameters?.set("repl.incompatible", "true");
  }
  transaction.state = "aborted";
  transaction.replay = undefined;
  server.state.compactions.delete(id);
  const { databases, writeIds } = writtenBy(server, id);
  if (event && !transaction.isReadOnly) logEvent(server, "ABORT_TXN", { txnid: id, dbsUpdated: databases, writeIds });
}

export function addWriteRecord({ state }: Server, id: bigint, record: WriteRecord): void {
  const records = state.writeRecords.get(id)?.records ?? [];
  const earlier = records.find(
    ({ name, partition }) => fullName(name) === fullName(record.name) && partition === record.partition,
  );
  if (earlier === undefined) records.push(record);
  else earlier.files.unshift(...record.files);
  state.writeRecords.set(id, { loggedAt: state.lastEventId, records });
}

/**
 * What Hive's background tasks do every few seconds. An aborted transaction that held no lock is forgotten, so its
 * write ids look committed. Then the write ids of transactions older than any that is left lose their rows.
 */
export function keepHouse({ state }: Server): void {
  for (const [id, transaction] of state.transactions) {
    if (transaction.state === "aborted" && transaction.locked.size === 0) state.transactions.delete(id);
  }
  const [oldest = state.lastTransaction + 1n] = state.transactions.keys();
  for (const { byTransaction } of state.writeIds.values()) {
    for (const id of byTransaction.keys()) if (id < oldest) byTransaction.delete(id);
  }
}

function writtenBy(server: Server, id: bigint): { databases: string[]; writeIds: bigint[] } {
  const held = writeIdsOf(server, id);
  return { databases: [...held.keys()].map((name) => name.slice(0, name.indexOf("."))), writeIds: [...held.values()] };
}
