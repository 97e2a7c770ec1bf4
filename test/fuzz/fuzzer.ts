import { Random } from "../support/random.ts";
import type { Target } from "./trial.ts";

function describeInput(input: object): string {
  return JSON.stringify(input, (_, field) => {
    if (typeof field === "bigint") return String(field);
    return field?.type === "Buffer" ? Buffer.from(field.data).toString("hex") : field;
  });
}

/** Has its own random choices, so that a seed gives a parser the same inputs however long the run is. */
export class Fuzzer {
  readonly name: string;
  tried = 0;
  accepted = 0;
  private readonly target: Target;
  private readonly seed: number;
  private readonly random: Random;

  constructor(name: string, target: Target, seed: number) {
    this.name = name;
    this.target = target;
    this.seed = seed;
    this.random = new Random(seed);
  }

  /** Throws at the first failure, with the seed and the input. */
  run(inputs: number): void {
    for (let left = inputs; left > 0; left--) {
      const { input, check } = this.target(this.random);
      this.tried++;
      try {
        if (check()) this.accepted++;
      } catch (cause) {
        throw new Error(`${this.name}, seed ${this.seed}, input ${this.tried}: ${describeInput(input)}`, { cause });
      }
    }
  }
}
