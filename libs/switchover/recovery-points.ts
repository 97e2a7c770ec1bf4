import { cancellation, pause } from "../async/signals.ts";
import { type Capped, capped } from "../comparison/capped.ts";
import type { SourceEvent } from "../events/event.ts";
import { eventCodec } from "../messages/codecs.ts";
import { greatest } from "../rules/ids.ts";
import { databaseName, keyOf, type Name, nameFromKey } from "../rules/names.ts";
import { type DumpCursor, type PolicyState, policyState } from "../state/layout.ts";
import { Changes, type NameChange } from "./changes.ts";
import type { Direction } from "./needs.ts";

/** The records asked for are published already, so a silence means that they have expired. */
const SILENCE_MS = 5_000;

export interface RecoveryPoint {
  name: string;
  /** It has every change up to this event. The time is null if the event is no longer at hand. */
  eventId: bigint;
  at: string | null;
  /** Why it may also lack earlier changes, or hold part of a later one; null if it is exactly as of that event. */
  doubt: string | null;
  /** The later changes that Skep had read, and that did not arrive. */
  missing: Capped<NameChange>;
}

export interface Recovery {
  tables: RecoveryPoint[];
  /** The source may have logged later events, of which nothing is known. */
  lastKnownEventId: bigint;
  /** False if some events before that one were no longer at hand. */
  isComplete: boolean;
}

/** The names that lack something from before the cut-off: each with why, and its last event that did arrive. */
export async function findBehind(
  stored: PolicyState,
  cutOff: bigint,
): Promise<Map<string, { reason: string; eventId: bigint }>> {
  const [dirty, notes, marks] = await Promise.all([stored.dirty.all(), stored.notes.all(), stored.lastReplId.all()]);
  const behind = new Map<string, { reason: string; eventId: bigint }>();
  const markOf = (key: string): bigint => {
    const database = keyOf(databaseName(nameFromKey(key).database));
    // A database's mark says when its tables were marked for snapshots, and not that those came.
    return marks.get(key) ?? (dirty.has(key) ? 0n : (marks.get(database) ?? 0n));
  };
  for (const [key, { kind, reason }] of notes) if (kind === "incomplete") behind.set(key, { reason, eventId: cutOff });
  for (const [key, { reason }] of dirty) behind.set(key, { reason, eventId: markOf(key) });
  for (const key of (await stored.holdings.all()).keys()) {
    const database = dirty.get(keyOf(databaseName(nameFromKey(key).database)));
    if (database && !behind.has(key)) behind.set(key, { reason: database.reason, eventId: marks.get(key) ?? 0n });
  }
  return behind;
}

async function* tailedEvents({ bus, clock }: Direction, dump: DumpCursor, from: bigint): AsyncIterable<SourceEvent> {
  const end = await bus.end("events", dump.source);
  if (from >= end) return;
  const reading = cancellation();
  let groups = 0;
  void (async () => {
    for (let seen = 0; (await pause(clock, SILENCE_MS, reading.signal)) && groups > seen; ) seen = groups;
    reading.abort();
  })();
  try {
    for await (const deliveries of bus.follow("events", dump.source, from, reading.signal)) {
      groups++;
      yield* deliveries.map(({ value }) => eventCodec.decode(value)).filter(({ epoch }) => epoch === dump.epoch);
      if ((deliveries.at(-1)?.next ?? end) >= end) return;
    }
  } finally {
    reading.abort();
  }
}

/** Says how far each table has come, from the state and the `events` topic alone. `replicas` are the target's. */
export async function readRecovery(direction: Direction, cutOff: bigint, replicas: Name[]): Promise<Recovery> {
  const stored = policyState(direction.state, direction.policy.name);
  const [dump, marks, behind] = await Promise.all([
    stored.dumpCursor.get(),
    stored.lastReplId.all(),
    findBehind(stored, cutOff),
  ]);
  // A table that was not held up may be ahead of the cut-off.
  const pointOf = (key: string): bigint => behind.get(key)?.eventId ?? greatest(cutOff, marks.get(key) ?? 0n);
  const changes = new Changes(direction.policy, (name) => pointOf(keyOf(name)));
  const wanted = new Set([cutOff, ...replicas.map((name) => pointOf(keyOf(name)))]);
  const times = new Map(dump?.eventTime ? [[dump.eventId, dump.eventTime]] : []);
  const isLevel = dump?.eventId === cutOff && behind.size === 0;
  let [last, isComplete] = [isLevel ? cutOff : undefined, dump !== undefined];

  if (isLevel)
    for (const [id, { writes }] of await stored.writers.all())
      changes.addWriter(
        BigInt(id),
        writes.map(({ name }) => name),
      );
  for await (const event of dump ? tailedEvents(direction, dump, isLevel ? dump.eventsPosition : 0n) : []) {
    if (last !== undefined && event.id <= last) continue;
    const isAfterGap = last === undefined ? event.id > cutOff + 1n : event.id > last + 1n;
    if (event.id > cutOff && (isAfterGap || event.body.kind === "Expired")) isComplete = false;
    last = event.id;
    if (event.body.kind === "Expired") continue;
    changes.add(event);
    if (wanted.has(event.id)) times.set(event.id, event.time);
  }

  const unknown = dump ? null : "The policy's state was lost, so only its database's repl.last.id is known.";
  const keys = [...new Set([...replicas.map(keyOf), ...behind.keys(), ...changes.byName.keys()])].sort();
  const tables = keys.map((name): RecoveryPoint => {
    const [eventId, time] = [pointOf(name), times.get(pointOf(name))];
    const at = time === undefined ? null : new Date(time).toISOString();
    return {
      name,
      eventId,
      at,
      doubt: behind.get(name)?.reason ?? unknown,
      missing: changes.byName.get(name) ?? capped(),
    };
  });
  return {
    tables,
    lastKnownEventId: greatest(last ?? 0n, cutOff),
    isComplete: isComplete && changes.isComplete && (last ?? cutOff) >= (dump?.eventId ?? 0n),
  };
}
