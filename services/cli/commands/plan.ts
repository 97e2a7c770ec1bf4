import type { Command } from "commander";
import { count, formatAmount } from "../../../libs/support/amounts.ts";
import type { Plan, Step } from "../../../libs/verify/plan.ts";
import { connectForComparison } from "../comparing.ts";
import { type Connections, connected } from "../connections.ts";
import { listForeign, listing, withReason } from "../lists.ts";
import { print, printJson } from "../output.ts";

const ACTIONS = ["create", "adopt", "replace", "alter", "update", "drop"] as const;

function describeWork({ partitions, copy, remove }: Pick<Step, "partitions" | "copy" | "remove">): string[] {
  return [
    ...Object.entries(partitions).flatMap(([verb, number]) =>
      number > 0 ? `${verb} ${count(number, "partition")}` : [],
    ),
    ...(copy.files > 0 ? [`copy ${formatAmount(copy)}`] : []),
    ...(remove.files > 0 ? [`remove ${formatAmount(remove)}`] : []),
  ];
}

function describeStep(step: Step): string[] {
  const work = describeWork(step).join("; ");
  return [`${step.action.padEnd(7)} ${step.kind.padEnd(8)} ${step.name}${work && `: ${work}`}`];
}

function describe({ name, totals, steps, skipped, refused, failing, drifted, foreign }: Plan): string[] {
  const objects = ACTIONS.flatMap((verb) => (totals[verb] > 0 ? `${verb} ${count(totals[verb], "object")}` : []));
  const work = [...objects, ...describeWork(totals)].join("; ");
  return [
    `${name}: ${work ? `a run would ${work}.` : "a run would change nothing."}`,
    ...listing("steps", steps, describeStep),
    ...listing("refused", refused, withReason),
    ...listing("failing", failing, withReason),
    ...listing("drifted, which takes `skep verify --repair`", drifted, withReason),
    ...listing("skipped", skipped, withReason),
    ...listForeign(foreign),
  ];
}

async function plan(connections: Connections, name: string | undefined, { json }: { json?: boolean }): Promise<void> {
  const policies = await connections.policies(name);
  const { planPolicy } = await import("../../../libs/verify/plan.ts");
  const plans: Plan[] = [];
  for (const policy of policies) {
    plans.push(await planPolicy(await connectForComparison(connections, policy), policy, new AbortController().signal));
  }
  if (json) printJson({ policies: plans });
  else print(plans.flatMap(describe).join("\n"));
}

export function registerPlan(program: Command): void {
  program
    .command("plan")
    .description("List what a run would create, drop and copy, and what it would skip or refuse. It writes nothing")
    .argument("[policy]", "only this policy")
    .option("--json", "print the plan as JSON")
    .action(connected(plan, { readOnly: true }));
}
