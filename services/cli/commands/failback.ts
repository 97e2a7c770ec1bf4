import type { Command } from "commander";
import type { Policy } from "../../../libs/config/config.ts";
import type { LostTransaction } from "../../../libs/operator/switchover/commits.ts";
import type { FailbackReport } from "../../../libs/operator/switchover/failback.ts";
import type { Direction } from "../../../libs/operator/switchover/needs.ts";
import { onePolicy, policiesNamed, settingsOf } from "../arguments.ts";
import { listing } from "../comparing.ts";
import { type Connections, withConnections } from "../connections.ts";
import { count, print, printJson } from "../output.ts";
import { checkDistinct, checkSource } from "../preflight.ts";
import { describeChanges, directionOf } from "../switchover.ts";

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
      .slice(0, 5)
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
    ...listing("diverged", { items: diverged, more: 0 }, ({ name, reason, setAsideAs, changes }) => [
      `${name}${setAsideAs ? `, ${verb} as ${setAsideAs}` : ""}: ${reason}`,
      ...describeChanges(changes),
    ]),
    ...listing("transactions that the new side lacks", transactions, describeTransaction),
    ...(openTransactions.length > 0
      ? [`  ${state === "report" ? "to abort   " : "aborted    "} open transactions ${openTransactions.join(", ")}`]
      : []),
  ];
}

async function checkReverse({ config, source, target }: Direction): Promise<void> {
  await checkSource(config, source);
  await checkDistinct(source, target);
}

async function failback(connections: Connections, policy: Policy, { yes = false, json }: Options): Promise<void> {
  const { failBack } = await import("../../../libs/operator/switchover/failback.ts");
  const report = await failBack(await directionOf(connections, policy), yes, checkReverse);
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
    .action((name: string | undefined, options: Options, command: Command) =>
      withConnections(settingsOf(command), (connections) =>
        failback(connections, onePolicy(policiesNamed(connections.basics.config, name)), options),
      ),
    );
}
