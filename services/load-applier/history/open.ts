import type { Era } from "../../../libs/history/entries.ts";
import { numberOfWriter } from "../../../libs/history/log.ts";
import { Recorder } from "../../../libs/history/recorder.ts";
import { describeHappening } from "../../../libs/history/words.ts";
import type { LeaseHolder } from "../../../libs/leases/lease-holder.ts";
import { least } from "../../../libs/model/ids.ts";
import { databaseName, keyOf, nameFromKey } from "../../../libs/model/names.ts";
import type { DirtyListener, Ledger } from "../../../libs/replica/ledger.ts";
import { evidenceOf, HOUR_MS, REMOVALS_PER_HOUR, type RemovalEvidence } from "../../../libs/state/evidence.ts";
import type { LoadCursor } from "../../../libs/state/layout.ts";

/** Logs each removal, and stores it for `skep history`. */
async function reporterOfRemovals(
  { clock, log, policy, state }: LeaseHolder,
  ledger: Ledger,
): Promise<(removal: RemovalEvidence) => void> {
  const { removals } = evidenceOf(state, policy.name);
  let [hour, count, overflow] = [Math.floor(clock.now() / HOUR_MS), await removals.count(clock.now()), ""];
  return (removal) => {
    const { name, at, eventId, bytes, strangers } = removal;
    log[strangers ? "warn" : "info"]({ name, eventId, bytes }, describeHappening(removal));
    if (Math.floor(at / HOUR_MS) !== hour) [hour, count, overflow] = [Math.floor(at / HOUR_MS), 0, ""];
    // Past the limit, each takes the place of the one before.
    const unlisted = overflow ? count - REMOVALS_PER_HOUR : undefined;
    const id = overflow || clock.uniqueName();
    if (!overflow && count >= REMOVALS_PER_HOUR) [overflow, count] = [id, REMOVALS_PER_HOUR];
    count++;
    for (const write of removals.set(at, id, { ...removal, unlisted })) ledger.journal.add(write);
  };
}

/** Without a cursor it goes on in the last era, and says nothing of the stream. */
export async function openHistory(leaseHolder: LeaseHolder, ledger: Ledger, from?: LoadCursor): Promise<Recorder> {
  const { recorded } = ledger;
  let era: Era | undefined;
  const history = await Recorder.open(leaseHolder, {
    era: () => (era ? { ...era, loaded: ledger.loadedEventId ?? era.loaded } : null),
    isDirty: (name) => ledger.isDirty(name),
    recorded(key, { kind, isDoubtful }) {
      if (kind === "gone") recorded.delete(key);
      else if (kind === "base" && !isDoubtful) recorded.set(key, true);
    },
    removed: await reporterOfRemovals(leaseHolder, ledger),
  });
  const { lastView: view, log } = history;
  if (!view || !log) {
    if (recorded.keys().length > 0) recorded.clear();
    return history;
  }
  if (from === undefined) return history;

  const last = view.eras.at(-1);
  const isUnbroken = view.broken.every((writer) => numberOfWriter(writer) < (last?.number ?? 0));
  const goesOn = last?.generation === from.generation && isUnbroken && recorded.keys().length > 0;
  const { generation, eventId } = from;
  const since = leaseHolder.clock.now();
  era = goesOn
    ? last
    : { number: numberOfWriter(log.writer), generation, firstEventId: eventId, loaded: eventId, since };
  ledger.loadedEventId = eventId;
  if (!goesOn) recorded.clear();
  // The last applier may have applied more than it recorded. Each such name is dirty by now.
  for (const [key, { afterEventId = era.loaded }] of ledger.dirty.entries())
    history.behind(nameFromKey(key), recorded.has(key) ? least(afterEventId, era.loaded) : null);
  for (const key of ledger.holdings.keys()) if (!recorded.has(key)) history.behind(nameFromKey(key), null);
  return history;
}

/** Tells the history when a name begins to miss changes, and when it has caught up. */
export function historyListener(history: Recorder, ledger: Ledger): DirtyListener {
  return {
    marked(name) {
      const [own, database] = [name, databaseName(name.database)].map((one) => ledger.dirty.get(keyOf(one)));
      if (own?.afterEventId === undefined) return history.behind(name, null);
      const after = least(own.afterEventId, database?.afterEventId ?? own.afterEventId);
      // A table that its database's resync has just found may have been there at that event already.
      history.behind(name, database && !ledger.recorded.has(keyOf(name)) ? after - 1n : after);
    },
    cleaned: (name) => history.level(name),
  };
}
