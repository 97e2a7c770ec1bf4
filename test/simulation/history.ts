import type { Side } from "../../libs/sandbox/info.ts";
import { Random } from "../support/random.ts";
import { CATALOG_ACTIONS } from "./actions/catalog.ts";
import { COMPACTION_ACTIONS } from "./actions/compaction.ts";
import { FAULT_ACTIONS } from "./actions/faults.ts";
import { FILE_ACTIONS } from "./actions/files.ts";
import { RESTORE_ACTIONS } from "./actions/restore.ts";
import { TRANSACTION_ACTIONS } from "./actions/transactions.ts";

export const ACTIONS = {
  ...CATALOG_ACTIONS,
  ...FILE_ACTIONS,
  ...TRANSACTION_ACTIONS,
  ...COMPACTION_ACTIONS,
  ...FAULT_ACTIONS,
  ...RESTORE_ACTIONS,
};
type Kind = keyof typeof ACTIONS;

export interface Conditions {
  seed: number;
  /** The longest ordinary delay of a call or an answer. */
  delayMs: number;
  /** The shares of calls that stall, that get no answer, and that the bus stores twice. */
  stalls: number;
  losses: number;
  repeats: number;
  sweepEvery: string;
  schedule: string;
  hasWriteRecords: boolean;
  /** Whether transactional tables are full ACID, and so have deletes and rebalances. */
  isFullAcid: boolean;
  /** The sides whose storage is an object store. */
  objectStores: Side[];
  hasChecksums: boolean;
  /** Small enough, at times, that a file of one row is split. */
  pieceBytes: number;
  copyConcurrency?: number;
  /** A directory with more files is handled as a huge one is. */
  packsAbove: number;
  /** At times a table is made with so many files that their transfer takes several tasks. */
  manyFiles: number;
  /** The statistics of tables and partitions claim so many files that an insert is not listed. */
  claimsLarge: boolean;
  /** At times so short that the history is filed, and expires, within a run. */
  historyMs: number;
  kinds: Record<"external" | "plain" | "transactional" | "view", number>;
}

/** Each step makes its choices from a seed of its own, so leaving one out does not change the others. */
export interface Step {
  kind: Kind | "startServices";
  seed: number;
  pauseMs: number;
}

export interface History {
  conditions: Conditions;
  steps: Step[];
}

const USERS = {
  createTable: 5,
  dropTable: 2,
  renameTable: 4,
  alterTable: 1.5,
  changeDatabase: 0.5,
  addPartition: 3,
  dropPartition: 1.5,
  renamePartition: 1.5,
  alterPartition: 0.5,
  exchangePartition: 0.5,
  insert: 4,
  overwrite: 2,
  truncate: 0.5,
  changeFilesSilently: 0.5,
  writeAndCommit: 6,
  writeAndStayOpen: 3,
  endTransaction: 3,
  compact: 4,
  keepHouse: 0.7,
};
const FAULTS = {
  kill: 2,
  restart: 0.5,
  freeze: 1,
  outage: 0.7,
  loseState: 0.2,
  expire: 0.4,
  abortReplay: 0.2,
  operate: 1,
  changePolicy: 0.2,
  backUpOrRestore: 0.7,
};

/** Each history leaves out some kinds of step, so that the others come often enough to meet. */
export function historyOf(seed: number): History {
  const random = new Random(seed);
  const some = (weights: Record<string, number>, share: number) =>
    Object.fromEntries(Object.entries(weights).map(([kind, weight]) => [kind, random.chance(share) ? weight : 0]));
  const weights = { ...some(USERS, 0.8), createTable: USERS.createTable, ...some(FAULTS, random.pick([0, 0.4, 0.7])) };
  // From a sequence of its own, so that a seed keeps the steps that it is known for.
  const operator = new Random(seed + 2e9);
  const acid = new Random(seed + 3e9);
  const sizes = new Random(seed + 4e9);
  const conditions: Conditions = {
    seed,
    packsAbove: sizes.pick([1, 1e6, 1e6, 1e6]),
    manyFiles: sizes.chance(0.15) ? sizes.pick([40, 130]) : 0,
    claimsLarge: sizes.chance(0.2),
    historyMs: new Random(seed + 6e9).pick([86_400_000, 86_400_000, 40_000, 10_000]),
    isFullAcid: acid.chance(0.4),
    schedule: operator.chance(0.15) ? operator.pick(["1s", "4s"]) : "continuous",
    delayMs: random.pick([0, 3, 20, 60]),
    stalls: random.pick([0, 0.002, 0.01]),
    losses: random.pick([0, 0, 0.001, 0.005]),
    repeats: random.pick([0, 0.1]),
    sweepEvery: random.pick(["700ms", "3s", "1h", "1h"]),
    hasWriteRecords: random.chance(0.8),
    objectStores: random.pick<Side[]>([[], [], [], ["target"], ["source"], ["source", "target"]]),
    hasChecksums: random.chance(0.3),
    pieceBytes: random.pick([3, 1e6, 1e6, 1e6, 1e6]),
    kinds: random.pick([
      { external: 1, plain: 2, transactional: 3, view: 0.3 },
      { external: 0, plain: 1, transactional: 0, view: 0 },
      { external: 1, plain: 1, transactional: 0, view: 0 },
      { external: 0, plain: 0, transactional: 1, view: 0 },
      { external: 0, plain: 0, transactional: 1, view: 0 },
    ]),
  };
  // Only so many are written in place.
  if (conditions.objectStores.join() === "target" && sizes.chance(0.5)) conditions.manyFiles = 130;
  const pace = random.pick([100, 400, 1_000]);
  const step = (kind: Step["kind"]): Step => ({
    kind,
    seed: random.below(1e9),
    pauseMs: 1 + (random.chance(0.4) ? 0 : random.below(pace)),
  });
  const steps = [
    step("createTable"),
    ...Array.from({ length: 10 + random.below(35) }, () => step(random.weighted(weights) as Kind)),
  ];
  steps.splice(random.below(Math.min(steps.length, 12)), 0, step("startServices"));
  if (operator.chance(0.15))
    steps.splice(operator.below(steps.length), 0, { kind: "pause", seed: operator.below(1e9), pauseMs: 1 });
  for (let left = conditions.isFullAcid && conditions.kinds.transactional > 0 ? 16 : 0; left > 0; left--) {
    const kind = acid.weighted({ rebalance: 3, deleteRow: 2, writeAndCommit: 3, endTransaction: 1, changePolicy: 0.2 });
    steps.splice(steps.length - acid.below(steps.length * 0.7), 0, {
      kind,
      seed: acid.below(1e9),
      pauseMs: 1 + acid.below(pace),
    });
  }
  // After a rest, so that there is a replica to leave behind.
  if (acid.chance(0.15)) steps.push({ kind: "changePolicy", seed: acid.below(1e9), pauseMs: 3_000 });
  return { conditions, steps };
}
