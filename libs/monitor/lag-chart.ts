import { HOUR_MS } from "../state/evidence.ts";
import type { Clock } from "../support/clock/clock.ts";
import { within } from "./cached.ts";
import type { LagLog } from "./lag-log.ts";
import { highestIn, LONGEST_STEP_MS, SAMPLE_EVERY_MS, type Sample } from "./sample.ts";

const STATE_WAIT_MS = 5_000;
const KEPT_STEP_MS = 5 * 60_000;

export const RANGES = {
  "1h": { spanMs: HOUR_MS, stepMs: SAMPLE_EVERY_MS },
  "24h": { spanMs: 24 * HOUR_MS, stepMs: KEPT_STEP_MS },
  "7d": { spanMs: 7 * 24 * HOUR_MS, stepMs: HOUR_MS / 2 },
  "30d": { spanMs: 30 * 24 * HOUR_MS, stepMs: 2 * HOUR_MS },
};
export type Range = keyof typeof RANGES;

export interface LagSeries {
  now: number;
  /** Between two samples that are further apart, the lag is not known. */
  gapMs: number;
  /** Of each step, the one with the highest lag. The oldest first. */
  samples: Sample[];
}

/** The chart's samples: those that are stored, and this process's own. */
export class LagChart {
  /** Hours that are over, in the steps of the longer ranges. */
  private readonly pastHours = new Map<number, Sample[]>();

  constructor(
    private readonly clock: Clock,
    private readonly log: LagLog,
    private readonly own: Sample[],
  ) {}

  async read(range: Range): Promise<LagSeries> {
    const { spanMs, stepMs } = RANGES[range];
    const now = this.clock.now();
    // The verdict says so if the state cannot be read.
    const stored = await within(this.clock, STATE_WAIT_MS, this.readStored(now, range)).catch(() => undefined);
    const samples = [...(stored ?? []), ...this.own].filter(({ at }) => at >= now - spanMs);
    return { now, gapMs: Math.max(2 * stepMs, LONGEST_STEP_MS), samples: highestIn(samples, stepMs) };
  }

  private async readStored(now: number, range: Range): Promise<Sample[]> {
    const { spanMs, stepMs } = RANGES[range];
    const { log, pastHours } = this;
    for (const hour of pastHours.keys()) if ((hour + 1) * HOUR_MS < now - RANGES["30d"].spanMs) pastHours.delete(hour);
    const samples: Sample[] = [];
    for (const hour of await log.hoursBetween(now - spanMs, now)) {
      const isKept = stepMs >= KEPT_STEP_MS && (hour + 2) * HOUR_MS < now;
      if (isKept && !pastHours.has(hour)) pastHours.set(hour, highestIn(await log.in(hour), KEPT_STEP_MS));
      samples.push(...((isKept && pastHours.get(hour)) || (await log.in(hour))));
    }
    return samples;
  }
}
