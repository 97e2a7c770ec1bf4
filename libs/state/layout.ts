import type { LogPosition } from "../events/log-position.ts";
import type { TableName } from "../metastore/objects.ts";
import type { Name } from "../rules/names.ts";
import type { Promotion } from "../rules/promotion.ts";
import type { Leg } from "../rules/write-set.ts";
import type { Counted, Cycle, LoadTotals } from "./cycles.ts";
import { Cell, ExpendableCell, Marks, Records } from "./records.ts";
import type { State, Write } from "./state.ts";

/** Everything that Skep keeps in the state. Maps by name use `keyOf`, and the source's names. */

export const STATE_VERSION = 1;

export interface TailerCursor extends LogPosition {
  epoch: string;
}

/** A generation that takes over replicas of Hive's begins back at their `repl.last.id`. */
export interface Adoption {
  /** The source's names. */
  databases: string[];
  /** The tailer may never have read the events up to this one, so they come from the source's log. */
  throughEventId: bigint;
  /** A failback has made them the policy's own already, and knows which tables need a snapshot. */
  isFailback: boolean;
  /** Their tables have been marked for the snapshot that checks them. */
  isCaughtUp: boolean;
}

export interface DumpCursor {
  generation: string;
  /** Why the generation began, and the event id taken before it did. */
  reason: string;
  firstEventId: bigint;
  /** Where in `dumps` it begins. */
  dumpsStart: bigint;
  source: string;
  epoch: string;
  scope: string;
  term: number;
  sequence: number;
  eventId: bigint;
  eventsPosition: bigint;
  sweptAt: number;
  /** So far in the generation: the events that changed something in the policy, and the bytes staged. */
  events: number;
  dumpBytes: number;
  /** Of the event `eventId`, by the source's clock. */
  eventTime?: number;
  adoption?: Adoption;
}

/** All before it is applied, or belongs to a dirty name. */
export interface LoadCursor {
  generation: string;
  target: string;
  term: number;
  sequence: number;
  eventId: bigint;
  dumpsPosition: bigint;
}

/** A source transaction that is open as of the dump cursor. */
export interface Writer {
  /** The event of its first allocation; null if it began before the generation, so that some may be unknown. */
  firstEventId: bigint | null;
  writes: { name: TableName; writeId: bigint; truncates: boolean }[];
  /** Tables that it wrote, and that have since been dropped or left the scope. */
  departed: TableName[];
}

/** Starts the reason of each name that a bootstrap has yet to bring. */
export const BOOTSTRAP_REASON = "Bootstrap.";

export interface Dirty {
  reason: string;
  /** A snapshot counts only if it was begun for this ticket. */
  ticket: string;
  since: number;
  /** Snapshots that failed in a row. */
  failures: number;
  retryAt: number;
  /** Above this write id the target's copy of a transactional table may lack commits. Null: it lacks only later ids. */
  intactThrough: bigint | null;
  /** A committed file that was not in its place. Unless it is back or was replaced, a snapshot would lack its rows. */
  missingUri?: string;
}

export interface Note {
  /** Skipped: Skep does not replicate its kind. Incomplete: some of its directories could not be listed. */
  kind: "skipped" | "incomplete";
  reason: string;
}

/** What a replica lacks besides its rows. */
export type Lacks = Partial<Record<"constraints" | "statistics" | "schema" | "functions", Note>>;

/** A source transaction's counterparts on the target, by scope. */
export interface Replayed {
  /** `database` is the one on the target that Hive knows the replay by. */
  transactions: { scope: string; database: string; id: bigint }[];
  /** `table` is a key. */
  writes: { table: string; writeId: bigint; scope: string }[];
}

export const KEPT_WRITE_SETS = 10_000;

export interface WriteSet {
  firstEventId: bigint;
  commitEventId: bigint;
  committedAt: number;
  writeIds: { table: string; writeId: bigint }[];
  legs: Leg[];
}

export type Request =
  | { kind: "wait"; name: TableName | null }
  /** The applier has come to its marker, and waits for the names that were dirty then. */
  | { kind: "reached"; name: TableName | null; at: number }
  | { kind: "answered"; eventId: bigint; at: number }
  | { kind: "resync"; name: Name; reason: string }
  | { kind: "replay"; eventId: bigint }
  /** From an operator. */
  | { kind: "bootstrap"; reason: string }
  /** The same from the applier, and so subject to `autoRecover`. */
  | { kind: "recover"; reason: string }
  /** From the applier: Hive has loaded each of these source databases up to that event. */
  | { kind: "adopt"; replicas: { database: string; eventId: bigint }[]; isFailback?: boolean };

export interface Stop {
  code: number;
  problem: string;
  remedy: string;
}

/** Counted since the applier started. */
export interface Progress {
  tablesInstalled: number;
  filesCopied: number;
  bytesCopied: number;
  /** Each piece of a large file counts as one. */
  filesPending: number;
  bytesPending: number;
}

/** Directories that events concerned. Sweeps and snapshots are not counted. */
export interface Listings {
  made: number;
  /** An alter could not have changed their files, or another event in the batch had them listed. */
  skipped: number;
}

/** Removals are held. An operator releases it, and the applier then removes the record. */
export interface Braking {
  reason: string;
  since: number;
  isReleased: boolean;
}

/** Keeps a policy's dump-writer and applier from working. */
export interface Hold {
  /** Only a pause is lifted by `skep resume`. The others wait for their own command to finish, or for a failback. */
  kind: "pause" | "rebootstrap" | "failover" | "failback";
  since: number;
}

/** A failover that has fixed its cut-off. */
export interface Failover {
  isSourceLost: boolean;
  /** Its `promotedAt` and `eventId` are 0 until the first database is about to be promoted. */
  promotion: Promotion;
  isPromoted: boolean;
  /** The source's transactions whose replay was open at the cut-off, and the tables that they had written. */
  unfinished: { transaction: bigint; tables: string[] }[];
  /** The source's transactions that it aborted, and those that it left open since they do not concern the policy. */
  aborted: bigint[];
  leftOpen: bigint[];
}

/** How the last verification of a whole policy ended. */
export interface Verification {
  startedAt: number;
  endedAt: number;
  checksums: boolean;
  tables: number;
  /** Tables that differed only by changes that were still on their way. */
  lagging: number;
  /** How many had drifted, and the first of them. */
  drifted: number;
  drift: { name: string; reason: string }[];
  isRepairRequested: boolean;
  /** Why it could not finish. */
  error: string | null;
}

export interface PolicyState {
  // The dump-writer's.
  dumpCursor: Cell<DumpCursor>;
  stop: Cell<Stop>;
  writers: Records<Writer>;
  writeSets: Records<WriteSet>;
  /** What a table's snapshot is waiting for. */
  waiting: Records<string>;
  listings: Cell<Listings>;
  /** The history. Later ids sort later. */
  cycles: Records<Cycle>;
  counted: Cell<Counted>;
  /** When the schedule was last due. */
  lastDueAt: Cell<number>;
  // The applier's.
  loadCursor: Cell<LoadCursor>;
  progress: Cell<Progress>;
  totals: Cell<LoadTotals>;
  lastReplId: Marks;
  /** The stamp last written to each database on the target. Another one there shows that it was restored. */
  stamps: Records<bigint>;
  /** The write id up to which a table's last snapshot holds everything. */
  cuts: Records<bigint>;
  sweeps: Marks;
  dirty: Records<Dirty>;
  notes: Records<Note>;
  lacks: Records<Lacks>;
  /** The tables that have constraints, which each sweep reads again. */
  constrained: Records<boolean>;
  /** Names being written, each with whether its earlier writes are still intact if the applier dies now. */
  inFlight: Records<boolean>;
  /** Names written since their database was last stamped: the target could lose those writes unnoticed. */
  unstamped: Records<Pick<Dirty, "intactThrough">>;
  replays: Records<Replayed>;
  /** Each replica, with about how many bytes it holds. */
  holdings: Records<number>;
  // Anyone's.
  brake: Cell<Braking>;
  hold: Cell<Hold>;
  /** Set while the policy runs from its configured target to its source, with its base directory there. */
  reversal: Cell<{ externalBaseDir: string }>;
  failover: Cell<Failover>;
  /** Set once a failback has made the tables ready, and the stream may go on from that promotion. */
  failback: Cell<{ promotedAt: number }>;
  /** The tables that a failback leaves to snapshots, each with the reason. */
  diverged: Records<string>;
  verification: Cell<Verification>;
  /** Tables, and attachments by their place on the target, that are not taken for equal by length and time. The value tells requests apart. */
  suspects: Records<string>;
  requests: Records<Request>;
}

export function policyState(state: State, policy: string): PolicyState {
  const key = `policy:${policy}`;
  return {
    dumpCursor: new ExpendableCell(state, key, "dump"),
    stop: new Cell(state, key, "stop"),
    writers: new Records(state, `${key}:writers`),
    writeSets: new Records(state, `${key}:write-sets`),
    waiting: new Records(state, `${key}:waiting`),
    listings: new Cell(state, key, "listings"),
    cycles: new Records(state, `${key}:cycles`),
    counted: new Cell(state, key, "counted"),
    lastDueAt: new Cell(state, key, "due"),
    loadCursor: new Cell(state, key, "load"),
    progress: new Cell(state, key, "progress"),
    totals: new Cell(state, key, "totals"),
    lastReplId: new Marks(state, `${key}:lastReplId`),
    stamps: new Records(state, `${key}:stamps`),
    cuts: new Records(state, `${key}:cuts`),
    sweeps: new Marks(state, `${key}:sweeps`),
    dirty: new Records(state, `${key}:dirty`),
    notes: new Records(state, `${key}:notes`),
    lacks: new Records(state, `${key}:lacks`),
    constrained: new Records(state, `${key}:constrained`),
    inFlight: new Records(state, `${key}:in-flight`),
    unstamped: new Records(state, `${key}:unstamped`),
    replays: new Records(state, `${key}:replays`),
    holdings: new Records(state, `${key}:holdings`),
    brake: new Cell(state, key, "brake"),
    hold: new Cell(state, key, "hold"),
    reversal: new Cell(state, key, "reversal"),
    failover: new Cell(state, key, "failover"),
    failback: new Cell(state, key, "failback"),
    diverged: new Records(state, `${key}:diverged`),
    verification: new Cell(state, key, "verification"),
    suspects: new Records(state, `${key}:suspects`),
    requests: new Records(state, `${key}:requests`),
  };
}

const OUTLASTS_REPLICA: (keyof PolicyState)[] = ["cycles", "counted", "lastDueAt", "totals", "hold", "reversal"];

/** Forgets all that is known of a policy's replica. Its history stays. */
export function forgetReplica(stored: Partial<PolicyState>): Write[] {
  return (Object.keys(stored) as (keyof PolicyState)[])
    .filter((part) => !OUTLASTS_REPLICA.includes(part))
    .flatMap((part) => stored[part] ?? [])
    .map((part) => (part instanceof Cell ? part.delete() : part.clear()));
}

export function tailerCursor(state: State, source: string): Cell<TailerCursor> {
  return new Cell(state, "tailers", source);
}

/** What `skep throttle` set for all copiers together, in place of the config's. Null is no cap. */
export function bandwidthOverride(state: State): Cell<{ bytesPerSecond: number | null }> {
  return new Cell(state, "bandwidth", "cap");
}

/** By copier: a number that it raises while it copies under a cap. */
export function copierPulses(state: State): Records<number> {
  return new Records(state, "bandwidth:copiers");
}

export function stateVersion(state: State): Cell<number> {
  return new Cell(state, "format", "version");
}

/** By lease: what keeps its holder from working, while something does. */
export function troubles(state: State): Records<string> {
  return new Records(state, "troubles");
}

export const leases = {
  tailer: (source: string): string => `tailer:${source}`,
  dumpWriter: (policy: string): string => `dump-writer:${policy}`,
  loadApplier: (policy: string): string => `load-applier:${policy}`,
  /** Held in place of the other by a service that stands still for a hold. */
  held: (lease: string): string => `held:${lease}`,
  verifier: (policy: string): string => `verifier:${policy}`,
};
