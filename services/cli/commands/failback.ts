import type { Command } from "commander";
import type { LostTransaction } from "../../../libs/failover/commits.ts";
import type { FailbackReport } from "../../../libs/failover/failback.ts";
import { count } from "../../../libs/support/amounts.ts";
import { type Connections, connected } from "../connections.ts";
import { describeChanges, listing } from "../lists.ts";
import { print, printJson } from "../output.ts";
import { checkSides } from "../preflight.ts";
import { directionOf } from "../switchover.ts";

const CONFLICTS_SHOWN = 5;

interface Options {
  yes?: boolean;
  json?: boolean;
}

function describeTransaction({
  transaction,
  committedAt,
  legs,
  unrecorded,
  verdict,
  conflicts,
}: LostTransaction): string[] {
  const tables = [...new Set([...legs.map(({ table }) => table), ...unrecorded])];
  return [
    `${transaction}, committed ${committedAt} to ${tables.join(", ")}: ${verdict}`,
    ...conflicts.items
      .slice(0, CONFLICTS_SHOWN)
      .map(({ transaction: other, ours, theirs }) =>
        `  its ${ours.operation} and the new side's ${theirs.operation} (transaction ${other}) in ${ours.table} ${ours.partition}`.trimEnd(),
      ),
  ];
}

function describe({
  policy,
  state,
  direction,
  cutOffEventId,
  unchanged,
  diverged,
  transactions,
  openTransactions,
}: FailbackReport): string[] {
  const way =
    direction === "reverse" ? "from the config's target to its source" : "from the config's source to its target";
  const headline = {
    report: `the old source has ${diverged.length > 0 ? "diverged" : "not diverged"} since the event ${cutOffEventId}. With --yes, the policy would run ${way}.`,
    started: `it now runs ${way}. \`skep wait\` or \`skep sync\` returns when that has caught up.`,
    running: `it already runs ${way}.`,
  }[state];
  const verb = state === "report" ? "to be set aside" : "set aside";
  return [
    `${policy}: ${headline}`,
    ...(state === "running" ? [] : [`  unchanged   ${count(unchanged, "table")}`]),
    ...listing("diverged", diverged, ({ name, reason, setAsideAs, changes }) => [
      `${name}${setAsideAs ? `, ${verb} as ${setAsideAs}` : ""}: ${reason}`,
      ...describeChanges(changes),
    ]),
    ...listing("transactions that the new side lacks", transactions, describeTransaction),
    ...(openTransactions.length > 0
      ? [`  ${state === "report" ? "to abort   " : "aborted    "} open transactions ${openTransactions.join(", ")}`]
      : []),
  ];
}

async function failback(
  connections: Connections,
  name: string | undefined,
  { yes = false, json }: Options,
): Promise<void> {
  const policy = connections.configuredPolicy(name);
  const { failBack } = await import("../../../libs/failover/failback.ts");
  const report = await failBack(await directionOf(connections, policy), yes, checkSides);
  if (json) printJson(report);
  else print(...describe(report));
  if (report.state === "report" && report.diverged.length > 0) process.exitCode = 1;
}

export function registerFailback(program: Command): void {
  program
    .command("failback")
    .description("After a failover, report what only the old source has; with --yes, make it the new side's replica")
    .argument("[policy]", "the policy, if there are several")
    .option("--yes", "set the tables that diverged aside, and run the policy in the other direction")
    .option("--json", "print the report as JSON")
    .action(connected(failback));
}
