import type { Role } from "../catalog/rights/rights.ts";
import type { BoundGrant } from "../catalog/rights/source.ts";
import type { KnownRebalances, WrittenPartitions } from "../catalog/transactions.ts";
import type { Counted, Cycle, LoadTotals } from "./cycles.ts";
import { Cell, ExpendableCell, fromText, Marks, Records } from "./records.ts";
import type { State, Write } from "./state.ts";

import type {
  Braking,
  Dirty,
  DroppedTable,
  DumpCursor,
  Failover,
  HistoryHome,
  Hold,
  Listings,
  LoadCursor,
  Note,
  Omissions,
  Permit,
  Progress,
  Replayed,
  Request,
  ScratchRecord,
  Stop,
  TailerCursor,
  TransferProgress,
  Verification,
  Writer,
  WriteSet,
} from "./values.ts";

export * from "./values.ts";

/** Everything that Skep keeps in the state. Maps by name use `keyOf`, and the source's names. */

export const STATE_VERSION = 2;
export const FORMAT = "format";
export const HOLD = "hold";

export interface PolicyState {
  // The dump-writer's.
  dumpCursor: Cell<DumpCursor>;
  stop: Cell<Stop>;
  writers: Records<Writer>;
  writeSets: Records<WriteSet>;
  /** What a table's resync is waiting for. */
  waiting: Records<string>;
  listings: Cell<Listings>;
  /** Later ids sort later. */
  cycles: Records<Cycle>;
  counted: Cell<Counted>;
  /** What the source has that Skep neither copies nor follows, such as another catalog. */
  unseen: Cell<{ name: string; reason: string }[]>;
  /** When the schedule was last due. */
  lastDueAt: Cell<number>;
  /** The tables whose commits bring no event. */
  watched: Records<true>;
  /** With `grants: true`: those on the policy's objects, and the last attempt to read them. */
  grants: Cell<BoundGrant[]>;
  grantsRead: Cell<{ id: string; problem: string | null }>;
  // The applier's.
  /** How the target's roles and grants are not the source's. */
  grantNotes: Cell<Note[]>;
  loadCursor: Cell<LoadCursor>;
  progress: Cell<Progress>;
  totals: Cell<LoadTotals>;
  transfers: Cell<TransferProgress[]>;
  /** By the name of a directory in scratch space. */
  scratch: Records<ScratchRecord>;
  permits: Records<Permit>;
  lastReplId: Marks;
  /** The version marker last written to each database on the target. Another one there shows that it was restored. */
  versionMarkers: Records<bigint>;
  /** The write id up to which a table's last resync holds everything. */
  highWaterMarks: Records<bigint>;
  sweeps: Marks;
  dirty: Records<Dirty>;
  notes: Records<Note>;
  omissions: Records<Omissions>;
  /** The tables that have constraints, which each sweep reads again. */
  constrained: Records<boolean>;
  /** For each full ACID table whose row ids are known to be the source's: the rebalances that this allows for. */
  rebalances: Records<KnownRebalances>;
  /** By table: the partitions that were written, and of which the target's compactor has yet to hear. */
  unannounced: Records<Omit<WrittenPartitions, "name">>;
  /** By the target's names: other tables' constraints that Hive is about to drop along with a replica's. */
  namesakes: Records<string>;
  /** Names being written, each with whether its earlier writes are still intact if the applier dies now. */
  inFlight: Records<boolean>;
  /** Names written since their database last got a version marker: the target could lose those writes unnoticed. */
  unconfirmed: Records<Pick<Dirty, "intactThrough">>;
  replays: Records<Replayed>;
  /** Set once a transaction has been replayed. Until then the target has nothing of the policy's to compact. */
  hasReplayed: Cell<true>;
  /** Iceberg tables whose files the source may yet purge, by the place of their last metadata file. */
  dropped: Records<DroppedTable>;
  /** Each replica, with about how many bytes it holds. */
  holdings: Records<number>;
  /** The names of which the history has a base in its present era. */
  recorded: Records<true>;
  /** The one that is being written comes first. */
  historyHomes: Cell<HistoryHome[]>;
  /** Why the history cannot be written, while it cannot. */
  historyTrouble: Cell<string>;
  /** Filing, expiry or `skep forget` has begun and not ended. Whoever finds that notes when its last call must be over. */
  historyTurn: Cell<{ settlesAt?: number }>;
  // Anyone's.
  /** For each attempt at a task that may be writing under a permit: that permit's id. */
  permitSigners: Records<string>;
  brake: Cell<Braking>;
  hold: Cell<Hold>;
  /** Set while the policy runs from its configured target to its source, with its base directory there. */
  reversal: Cell<{ externalBaseDir: string }>;
  failover: Cell<Failover>;
  /** Set once a failback has made the tables ready, and the stream may go on from that promotion. */
  failback: Cell<{ promotedAt: number }>;
  /** The tables that a failback leaves to resyncs, each with the reason. */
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
    unseen: new Cell(state, key, "unseen"),
    cycles: new Records(state, `${key}:cycles`),
    counted: new Cell(state, key, "counted"),
    lastDueAt: new Cell(state, key, "due"),
    watched: new Records(state, `${key}:watched`),
    grants: new Cell(state, key, "grants"),
    grantsRead: new Cell(state, key, "grants-read"),
    grantNotes: new Cell(state, key, "grant-notes"),
    loadCursor: new Cell(state, key, "load"),
    progress: new Cell(state, key, "progress"),
    totals: new Cell(state, key, "totals"),
    transfers: new Cell(state, key, "transfers"),
    scratch: new Records(state, `${key}:scratch`),
    permits: new Records(state, `${key}:permits`),
    permitSigners: new Records(state, `${key}:permit-signers`),
    lastReplId: new Marks(state, `${key}:lastReplId`),
    versionMarkers: new Records(state, `${key}:stamps`),
    highWaterMarks: new Records(state, `${key}:cuts`),
    sweeps: new Marks(state, `${key}:sweeps`),
    dirty: new Records(state, `${key}:dirty`),
    notes: new Records(state, `${key}:notes`),
    omissions: new Records(state, `${key}:lacks`),
    constrained: new Records(state, `${key}:constrained`),
    rebalances: new Records(state, `${key}:rebalances`),
    unannounced: new Records(state, `${key}:unannounced`),
    namesakes: new Records(state, `${key}:namesakes`),
    inFlight: new Records(state, `${key}:in-flight`),
    unconfirmed: new Records(state, `${key}:unstamped`),
    replays: new Records(state, `${key}:replays`),
    hasReplayed: new Cell(state, key, "replayed"),
    dropped: new Records(state, `${key}:dropped`),
    holdings: new Records(state, `${key}:holdings`),
    recorded: new Records(state, `${key}:recorded`),
    historyHomes: new Cell(state, key, "history"),
    historyTrouble: new Cell(state, key, "history-trouble"),
    historyTurn: new Cell(state, key, "history-turn"),
    brake: new Cell(state, key, "brake"),
    hold: new Cell(state, key, HOLD),
    reversal: new Cell(state, key, "reversal"),
    failover: new Cell(state, key, "failover"),
    failback: new Cell(state, key, "failback"),
    diverged: new Records(state, `${key}:diverged`),
    verification: new Cell(state, key, "verification"),
    suspects: new Records(state, `${key}:suspects`),
    requests: new Records(state, `${key}:requests`),
  };
}

const OUTLASTS_REPLICA: (keyof PolicyState)[] = [
  "cycles",
  "counted",
  "lastDueAt",
  "totals",
  "hold",
  "reversal",
  "namesakes",
  "historyHomes",
  "historyTurn",
];

function forgetAllBut(stored: Partial<PolicyState>, kept: (keyof PolicyState)[]): Write[] {
  return (Object.keys(stored) as (keyof PolicyState)[])
    .filter((part) => !kept.includes(part))
    .flatMap((part) => stored[part] ?? [])
    .map((part) => (part instanceof Cell ? part.delete() : part.clear()));
}

/** Forgets all that is known of a policy's replica. Its past cycles stay. */
export function forgetReplica(stored: Partial<PolicyState>): Write[] {
  return forgetAllBut(stored, OUTLASTS_REPLICA);
}

export function forgetPolicy(stored: PolicyState): Write[] {
  return forgetAllBut(stored, ["hold"]);
}

/** For each write to a policy's hold: its map, and what it stores if that is a pause. */
export function holdsAmong(writes: Write[]): [key: string, pause: string | null][] {
  return writes.flatMap((write): [string, string | null][] => {
    if (write.kind === "clear" || write.field !== HOLD || !/^policy:[^:]+$/.test(write.key)) return [];
    return [[write.key, write.kind === "set" && fromText<Hold>(write.value).kind === "pause" ? write.value : null]];
  });
}

export const TAILERS = "tailers";

/** By the source's identity. */
export function tailerCursors(state: State): Records<TailerCursor> {
  return new Records(state, TAILERS);
}

export function tailerCursor(state: State, source: string): Cell<TailerCursor> {
  return new Cell(state, TAILERS, source);
}

/** By the source's identity. Policies share them, so that none puts back a member that another has seen go. */
export function sourceRoles(state: State): Records<Role[]> {
  return new Records(state, "roles");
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
  return new Cell(state, FORMAT, "version");
}

/** By lease: what keeps its holder from working, while something does. */
export function troubles(state: State): Records<string> {
  return new Records(state, "troubles");
}

/** By lease: the `scopeFingerprint` of the policy as its holder runs it. */
export function runningScopes(state: State): Records<string> {
  return new Records(state, "scopes");
}

export const leases = {
  tailer: (source: string): string => `tailer:${source}`,
  dumpWriter: (policy: string): string => `dump-writer:${policy}`,
  loadApplier: (policy: string): string => `load-applier:${policy}`,
  /** Held in place of the other by a service that stands still for a hold. */
  held: (lease: string): string => `held:${lease}`,
  /** For filing the history, and for removing anything from it. */
  history: (policy: string): string => `history:${policy}`,
  /** Held by a running process whose config has the policy, while that is failed over or removed. */
  idle: (policy: string): string => `idle:${policy}`,
  verifier: (policy: string): string => `verifier:${policy}`,
};
