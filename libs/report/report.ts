import type { Policy } from "../config/config.ts";
import { type Removals, readRemovals } from "../control/removals.ts";
import { LagLog } from "../monitor/lag-log.ts";
import { PolicyWatch, type WatchNeeds } from "../monitor/policy-watch.ts";
import { highestIn, Sampler } from "../monitor/sample.ts";
import { type PastVerification, readVerifications } from "../verify/evidence.ts";
import { type Outage, outagesIn, type Period, type Rpo, rpoOf, stretchesOf } from "./lag.ts";

const CHART_STEPS = 300;

/** As `skep report --json` prints it, with ids as strings. */
export interface PolicyReport extends Removals {
  name: string;
  /** When the first sample that is still kept was taken, if that was within the period. */
  firstSampleAt: string | null;
  rpo: Rpo;
  /** The highest lag in each of 300 steps, for the steps in which it is known. */
  lag: { at: string; seconds: number }[];
  outages: Outage[];
  verifications: PastVerification[];
}

export interface Report {
  namespace: string;
  from: string;
  to: string;
  policies: PolicyReport[];
}

export const chartStepOf = ({ from, to }: Period): number => Math.max(1, (to - from) / CHART_STEPS);

/** It only reads, and works while the source is unreachable. */
export async function reportOn(needs: WatchNeeds, policy: Policy, period: Period): Promise<PolicyReport> {
  const { state } = needs;
  const { name } = policy;
  const samples = await new LagLog(needs, name).around(period.from, period.to);
  const first = samples[0]?.at ?? 0;
  // If the services are down, only the lag of now tells of the time since their last sample.
  if ((samples.at(-1)?.at ?? 0) <= period.to) {
    const sample = new Sampler().of(await new PolicyWatch(needs, policy).reading());
    samples.push({ ...sample, at: Math.max(sample.at, period.to) });
  }
  const stretches = stretchesOf(samples, period);
  return {
    name,
    firstSampleAt: first > period.from ? new Date(first).toISOString() : null,
    rpo: rpoOf(samples, stretches, period),
    lag: highestIn(stretches, chartStepOf(period)).flatMap(({ at, lagSeconds: seconds }) =>
      seconds === null ? [] : { at: new Date(at).toISOString(), seconds },
    ),
    outages: outagesIn(stretches),
    ...(await readRemovals(state, name, period)),
    verifications: await readVerifications(state, name, period),
  };
}
