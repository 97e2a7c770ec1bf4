import type { Phase } from "../control/status.ts";
import type { Reading } from "./summary.ts";
import { outageIn } from "./verdict.ts";

export const SAMPLE_EVERY_MS = 5_000;
/** Between two samples that are further apart, nobody was watching. */
export const LONGEST_STEP_MS = 20_000;
const NAMES_KEPT = 5;

export interface Sample {
  at: number;
  phase: Phase | null;
  lagSeconds: number | null;
  /** What kept the policy from replicating. */
  outage?: string;
  /** The tables that were furthest behind, each with its lag in seconds. */
  behind?: [name: string, seconds: number][];
}

/** Makes samples of one policy's readings. */
export class Sampler {
  /** When each transfer was first seen. */
  private transfers = new Map<string, number>();

  of(reading: Reading): Sample {
    const { readAt: at, summary } = reading;
    this.transfers = new Map(summary?.transfers.map(({ name }) => [name, this.transfers.get(name) ?? at]));
    const dirty = summary?.dirty.examples.map(({ name, since }) => [name, Date.parse(since)] as const) ?? [];
    const behind = [...new Map([...this.transfers, ...dirty])]
      .map(([name, since]): [string, number] => [name, Math.max(1, Math.floor((at - since) / 1000))])
      .sort(([, one], [, other]) => other - one)
      .slice(0, NAMES_KEPT);
    const outage = outageIn(reading);
    return {
      ...{ at, phase: summary?.phase ?? null, lagSeconds: summary?.lag?.seconds ?? null },
      ...(outage && { outage }),
      ...(behind.length > 0 && { behind }),
    };
  }
}

/** Of each step, the sample with the highest lag. */
export function highestIn<Item extends Pick<Sample, "at" | "lagSeconds">>(samples: Item[], stepMs: number): Item[] {
  const steps = new Map<number, Item>();
  for (const sample of samples) {
    const step = Math.floor(sample.at / stepMs);
    if ((sample.lagSeconds ?? -1) > (steps.get(step)?.lagSeconds ?? -2)) steps.set(step, sample);
  }
  return [...steps.values()].sort((one, other) => one.at - other.at);
}
