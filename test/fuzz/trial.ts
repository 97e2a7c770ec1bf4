import type { Random } from "../support/random.ts";

export interface Trial {
  /** All that is needed to repeat it, for the report of a failure. */
  input: object;
  /** Whether the parser accepted the input. Throws if it broke a promise. */
  check(): boolean;
}

export type Target = (random: Random) => Trial;
