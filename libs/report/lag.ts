// Turns lag samples into what an auditor asks for. docs/operate/report.md gives the method.

import { LONGEST_STEP_MS, SAMPLE_EVERY_MS, type Sample } from "../monitor/sample.ts";

const TABLES_SHOWN = 10;
export const NO_SAMPLES = "No dump-writer was running";

export interface Period {
  from: number;
  to: number;
}

/** A stretch of time with one lag. */
export interface Stretch extends Pick<Sample, "at" | "lagSeconds" | "outage"> {
  endsAt: number;
}

export interface Rpo {
  /** Null if the lag is not known for any of the period. */
  medianSeconds: number | null;
  p99Seconds: number | null;
  worstSeconds: number | null;
  worstAt: string | null;
  /** Of the period: for how long the lag is known, and for how long it is not. */
  knownSeconds: number;
  unknownSeconds: number;
  worstTables: { name: string; seconds: number; at: string }[];
}

export interface Outage {
  from: string;
  /** Null if it had not ended by the end of the period. */
  to: string | null;
  seconds: number;
  causes: string[];
}

const timeOf = (time: number): string => new Date(time).toISOString();

/**
 * Each sample stands until the next. Where the lag is not known, a later sample may tell: a change that was a minute
 * old then had been missing for that minute. `samples` go from the last before the period to the first after it.
 */
export function stretchesOf(samples: Sample[], { from, to }: Period): Stretch[] {
  const stretches = samples.flatMap(({ at, lagSeconds, outage, phase }, index): Stretch[] => {
    const next = samples[index + 1]?.at ?? Math.max(at, to);
    if (next - at <= LONGEST_STEP_MS) return [{ at, endsAt: next, lagSeconds, outage }];
    const steps = Array.from({ length: Math.ceil((next - at) / SAMPLE_EVERY_MS) }, (_, step) => step);
    return steps.map((step) => ({
      at: at + step * SAMPLE_EVERY_MS,
      endsAt: Math.min(at + (step + 1) * SAMPLE_EVERY_MS, next),
      ...(step === 0 ? { lagSeconds, outage } : { lagSeconds: null }),
      ...(step > 0 && phase !== "failed-over" && { outage: NO_SAMPLES }),
    }));
  });
  let missingSince = Infinity;
  for (const stretch of stretches.toReversed()) {
    if (stretch.lagSeconds !== null) missingSince = stretch.at - stretch.lagSeconds * 1000;
    else if (stretch.at > missingSince) stretch.lagSeconds = Math.floor((stretch.at - missingSince) / 1000);
  }
  return stretches
    .filter(({ at, endsAt }) => at <= to && (at >= from || endsAt > from))
    .map((one) => Object.assign(one, { at: Math.max(one.at, from), endsAt: Math.min(one.endsAt, to) }));
}

function worstTablesIn(samples: Sample[], { from, to }: Period): Rpo["worstTables"] {
  const worst = new Map<string, Rpo["worstTables"][number]>();
  for (const { at, behind = [] } of samples.filter((one) => one.at >= from && one.at <= to)) {
    for (const [name, seconds] of behind)
      if (seconds > (worst.get(name)?.seconds ?? 0)) worst.set(name, { name, seconds, at: timeOf(at) });
  }
  return [...worst.values()].sort((one, other) => other.seconds - one.seconds).slice(0, TABLES_SHOWN);
}

/** The percentiles are of time, so a second process's samples change nothing. */
export function rpoOf(samples: Sample[], stretches: Stretch[], period: Period): Rpo {
  const known = stretches.filter(({ lagSeconds }) => lagSeconds !== null);
  known.sort((one, other) => (one.lagSeconds ?? 0) - (other.lagSeconds ?? 0));
  const knownMs = known.reduce((sum, { at, endsAt }) => sum + endsAt - at, 0);
  const percentile = (share: number): number | null => {
    let passedMs = 0;
    const hasReached = ({ at, endsAt }: Stretch): boolean => {
      passedMs += endsAt - at;
      return passedMs >= share * knownMs;
    };
    return known.find(hasReached)?.lagSeconds ?? null;
  };
  const worst = known.at(-1);
  return {
    medianSeconds: percentile(0.5),
    p99Seconds: percentile(0.99),
    worstSeconds: worst?.lagSeconds ?? null,
    worstAt: worst ? timeOf(worst.at) : null,
    knownSeconds: Math.round(knownMs / 1000),
    unknownSeconds: Math.round((period.to - period.from - knownMs) / 1000),
    worstTables: worstTablesIn(samples, period),
  };
}

/** The latest first. */
export function outagesIn(stretches: Stretch[]): Outage[] {
  const runs: { at: number; endsAt: number; causes: Set<string>; hasEnded: boolean }[] = [];
  for (const { at, endsAt, outage } of stretches) {
    const last = runs.at(-1);
    if (outage === undefined) Object.assign(last ?? {}, { hasEnded: true });
    else if (last && !last.hasEnded) Object.assign(last, { endsAt }).causes.add(outage);
    else runs.push({ at, endsAt, causes: new Set([outage]), hasEnded: false });
  }
  return runs.reverse().map(({ at, endsAt, causes, hasEnded }) => ({
    from: timeOf(at),
    to: hasEnded ? timeOf(endsAt) : null,
    seconds: Math.round((endsAt - at) / 1000),
    causes: [...causes],
  }));
}
