import type { OlderPair } from "../../support/older-pair.ts";

type Step = (pair: OlderPair) => Promise<void>;

/** What one family of tables does in each phase of a run. The warehouses are compared after every phase. */
export interface Workload {
  beforeBootstrap?: Step;
  /** Starts Skep. */
  bootstrap?: Step;
  afterBootstrap?: Step;
  live?: Step;
  whileStopped?: Step;
  afterRestart?: Step;
  /** Statements for one of the rounds in which Skep is killed. */
  duringKill?(round: number): string[];
}
