import type { LeaseHolder } from "../../libs/leases/lease-holder.ts";
import { isTableName, keyOf, type Name, nameFromKey } from "../../libs/model/names.ts";
import { inScope } from "../../libs/model/scope.ts";
import type { Ledger } from "../../libs/replica/ledger.ts";
import type { DumpCursor, LoadCursor, Note } from "../../libs/state/layout.ts";

const LEFT_WHILE_BEHIND: Note = {
  kind: "skipped",
  reason: "It was behind when it left the policy, so its replica may lack committed rows.",
};
/** It stands until the table's resync, in case the table leaves the policy before then. */
const STILL_BEHIND: Note = {
  kind: "incomplete",
  reason: "It was behind when the bootstrap began, so its replica may lack committed rows until its resync.",
};

/** Nothing that was known in an earlier generation is trusted. Its replays are aborted as strays. */
export async function beginGeneration(
  { policy, stored }: LeaseHolder,
  ledger: Ledger,
  dump: DumpCursor,
  target: string,
): Promise<LoadCursor> {
  const { dirty, journal } = ledger;
  // From the state, since `skep prune` removes them there.
  const noted = [...(await stored.omissions.all())].flatMap(([key, { changes }]) => (changes ? key : []));
  const behind = [...dirty.keys(), ...noted].map(nameFromKey).filter(isTableName);
  ledger.forgetProgress();
  for (const name of behind) {
    if (!inScope(policy, name)) ledger.setOmission(name, "changes", LEFT_WHILE_BEHIND);
    else if (ledger.holdings.has(keyOf(name))) ledger.setOmission(name, "changes", STILL_BEHIND);
  }
  for (const key of dirty.keys()) if (!ledger.isUnsettled(nameFromKey(key))) dirty.delete(key);
  for (const [id, request] of await stored.requests.all()) {
    if (request.kind === "reached") journal.add(stored.requests.set(id, { kind: "wait", name: request.name }));
  }
  const { generation, firstEventId: eventId, dumpsStart: dumpsPosition } = dump;
  const cursor = { generation, target, term: 0, sequence: 0, eventId, dumpsPosition };
  journal.add(stored.loadCursor.set(cursor));
  return cursor;
}

export function distrustUnconfirmed(ledger: Ledger, name: Name, reason: string): void {
  const written = ledger.unconfirmed.get(keyOf(name));
  if (written === undefined) return;
  ledger.markDirty(name, reason, { keepsWrites: true });
  ledger.limitIntactThrough(name, written.intactThrough);
  ledger.unconfirmed.delete(keyOf(name));
}

/** The last applier's resyncs and deferred events went with it, and its last calls may still be on their way. */
export function takeOver({ clock, config }: LeaseHolder, ledger: Ledger): void {
  for (const [key, { reason, unsettledUntil }] of ledger.dirty.entries()) {
    const name = nameFromKey(key);
    if (unsettledUntil !== undefined) ledger.unsettleUntil(name, unsettledUntil);
    ledger.markDirty(name, reason, { keepsWrites: true, heirOf: [name] });
  }
  for (const name of ledger.unconfirmed.keys().map(nameFromKey)) {
    distrustUnconfirmed(ledger, name, "It was written just before a load-applier died.");
  }
  for (const [key, keepsWrites] of ledger.inFlight.entries()) {
    const name = nameFromKey(key);
    ledger.unsettleUntil(name, clock.now() + config.target.timeoutMs);
    ledger.markDirty(name, "It was being written when a load-applier died.", { keepsWrites });
    ledger.inFlight.delete(keyOf(name));
  }
}
