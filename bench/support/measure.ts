import type { Warehouses } from "../../test/support/warehouses.ts";
import { type CpuSeconds, watchCpu } from "./usage.ts";

/** What every workload is given. */
export interface Bench {
  hive: Warehouses;
  rounds: number;
  /** 1 for the stated sizes. Less is for trying the benchmark out. */
  size: number;
  report(result: Result): void;
}

export interface Sample {
  seconds: number;
  cpu?: CpuSeconds;
}

export interface Series {
  name: string;
  samples: Sample[];
}

export interface Result {
  workload: string;
  ours: Series;
  beside?: Series;
  /** How many times as fast as `beside` the median is meant to be. Below 1, it may be that much slower. */
  goal?: number;
  /** What else was to hold, and whether it did. */
  checks?: [text: string, held: boolean][];
}

export async function timed({ info }: Warehouses, work: () => Promise<unknown>): Promise<Sample> {
  const cpu = watchCpu(info.directory);
  const startedAt = performance.now();
  await work();
  const seconds = (performance.now() - startedAt) / 1000;
  return { seconds, cpu: cpu() };
}

/** Runs both in each round, and swaps their order from one to the next. `prepare` is not timed. */
export async function alternate(
  rounds: number,
  contenders: [() => Promise<Sample | Sample[]>, () => Promise<Sample | Sample[]>],
  prepare?: () => Promise<unknown>,
): Promise<[Sample[], Sample[]]> {
  const samples: [Sample[], Sample[]] = [[], []];
  for (let round = 0; round < rounds; round++) {
    await prepare?.();
    for (const index of round % 2 === 0 ? ([0, 1] as const) : ([1, 0] as const))
      samples[index].push(...[await contenders[index]()].flat());
  }
  return samples;
}
