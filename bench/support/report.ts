import { rounded, type Summary, type Times } from "./results.ts";

export const ratioOf = ({ ours, beside }: Summary): number => (beside?.median ?? Number.NaN) / ours.median;

export const describeRatio = (ratio: number): string =>
  ratio >= 1 ? `${rounded(ratio)} times as fast` : `${rounded(1 / ratio)} times as slow`;

const describeShares = ({ cpu }: Times): string =>
  Object.entries(cpu?.by ?? {})
    .map((share) => share.join(" "))
    .join(", ");

function describeTimes(times: Times): string[] {
  const { name, median, count, least, most, cpu } = times;
  const line = `${name}: median ${median} s of ${count}, from ${least} to ${most}`;
  return cpu ? [line, `  CPU ${cpu.total} s: ${describeShares(times)}`] : [line];
}

export function describe(summary: Summary): string {
  const { workload, ours, beside, goal, checks = [] } = summary;
  const verdict = (held: boolean): string => (held ? "met" : "MISSED");
  const ratio = ratioOf(summary);
  const lines = [
    ...[ours, beside].flatMap((times) => (times ? describeTimes(times) : [])),
    ...(goal ? [`${verdict(ratio >= goal)}: ${describeRatio(ratio)}; the goal is ${describeRatio(goal)}`] : []),
    ...checks.map(([text, held]) => `${verdict(held)}: ${text}`),
  ];
  return [workload, ...lines.map((line) => `  ${line}`), ""].join("\n");
}

/** For the manual: the heads, and then the rows. */
export function timesTable(summaries: Summary[]): [string[], string[][]] {
  const verdict = (held: boolean): string => (held ? "met" : "**missed**");
  const cell = ({ median, least, most, count }: Times): string =>
    count > 1 ? `${median} (${least}-${most}) of ${count}` : `${median}, once`;
  const rows = summaries.map((summary) => {
    const { workload, ours, beside, goal, checks = [] } = summary;
    const goals = [
      ...(goal ? [`${goal === 1 ? "as fast" : describeRatio(goal)}: ${verdict(ratioOf(summary) >= goal)}`] : []),
      ...checks.map(([text, held]) => `${text}: ${verdict(held)}`),
    ];
    const compared = beside ? [beside.name, cell(beside), describeRatio(ratioOf(summary))] : ["", "", ""];
    return [workload, cell(ours), ...compared, goals.join("<br>")];
  });
  return [["Workload", "Skep", "Beside", "That takes", "Skep is", "Goal"], rows];
}

/** For the README, from the workloads that run beside Hive. */
export function headlineTable(summaries: Summary[]): [string[], string[][]] {
  const seconds = (times?: Times): string => `${Number(times?.median.toPrecision(2))} s`;
  return [
    ["Run side by side, on two cores", "Skep", "Hive's `REPL DUMP` and `REPL LOAD`"],
    [
      ["Needs", "The metastores and the storage", "Those, and a SQL server on each side"],
      ["Follows the source", "By itself, commit by commit", "Each time that both statements run"],
      ...summaries.toReversed().map(({ workload, ours, beside }) => [workload, seconds(ours), seconds(beside)]),
    ],
  ];
}

export function cpuTable(summaries: Summary[]): [string[], string[][]] {
  const rows = summaries.flatMap(({ workload, ours, beside }) =>
    [ours, beside].flatMap((one) => (one?.cpu ? [[workload, one.name, `${one.cpu.total}`, describeShares(one)]] : [])),
  );
  return [["Workload", "By", "In all", "Of that"], rows];
}
