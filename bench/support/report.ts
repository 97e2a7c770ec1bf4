import type { Result, Series } from "./measure.ts";
import { median } from "./statistics.ts";

/** A process with less of a run's CPU time is left out of the profile. */
const SMALLEST_SHARE = 0.02;

export const rounded = (value: number): string => String(Number(value.toPrecision(3)));

export const medianOf = ({ samples }: Series): number => median(samples.map(({ seconds }) => seconds));

export const ratioOf = ({ ours, beside }: Result): number => (beside ? medianOf(beside) / medianOf(ours) : Number.NaN);

export const describeRatio = (ratio: number): string =>
  ratio >= 1 ? `${rounded(ratio)} times as fast` : `${rounded(1 / ratio)} times as slow`;

function describeTimes(series: Series): string {
  const times = series.samples.map(({ seconds }) => seconds);
  const [middle, least, most] = [medianOf(series), Math.min(...times), Math.max(...times)].map(rounded);
  return `${series.name}: median ${middle} s of ${times.length}, from ${least} to ${most}`;
}

function describeCpu({ samples }: Series): string[] {
  const profiles = samples.flatMap(({ cpu }) => (cpu ? [cpu] : []));
  const roles = [...new Set(profiles.flatMap(Object.keys))];
  const used = roles.map((role) => ({ role, seconds: median(profiles.map((cpu) => cpu[role] ?? 0)) }));
  const total = used.reduce((sum, { seconds }) => sum + seconds, 0);
  const parts = used
    .filter(({ seconds }) => seconds >= total * SMALLEST_SHARE)
    .sort((one, other) => other.seconds - one.seconds)
    .map(({ role, seconds }) => `${role} ${rounded(seconds)}`);
  return total > 0 ? [`  CPU ${rounded(total)} s: ${parts.join(", ")}`] : [];
}

export function describe(result: Result): string {
  const { workload, ours, beside, goal, checks = [] } = result;
  const verdict = (held: boolean): string => (held ? "met" : "MISSED");
  const ratio = ratioOf(result);
  const lines = [
    ...[ours, beside].flatMap((series) => (series ? [describeTimes(series), ...describeCpu(series)] : [])),
    ...(goal ? [`${verdict(ratio >= goal)}: ${describeRatio(ratio)}; the goal is ${describeRatio(goal)}`] : []),
    ...checks.map(([text, held]) => `${verdict(held)}: ${text}`),
  ];
  return [workload, ...lines.map((line) => `  ${line}`), ""].join("\n");
}
