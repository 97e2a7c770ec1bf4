import type { Command } from "commander";
import type { Leftovers } from "../../../libs/control/prune.ts";
import { explainHold } from "../../../libs/state/holds.ts";
import { policyState } from "../../../libs/state/layout.ts";
import { findOtherConfig } from "../../../libs/state/other-config.ts";
import { count } from "../../../libs/support/amounts.ts";
import { UsageError } from "../../../libs/support/errors/errors.ts";
import { onePolicy } from "../arguments.ts";
import { type Connections, connected } from "../connections.ts";
import { listing } from "../lists.ts";
import { print, printable, printJson } from "../output.ts";
import { checkOneWriter } from "../preflight.ts";

interface Options {
  yes?: boolean;
  json?: boolean;
}

function describe({ name, isWhole, tables }: Leftovers): string[] {
  return isWhole
    ? [`the database ${name}, with ${count(tables.length, "table")}`]
    : tables.map((table) => `${name}.${table}`);
}

async function pruneReplicas(configured: Connections, name: string | undefined, options: Options): Promise<void> {
  const policy = onePolicy(await configured.policies(name));
  const connections = configured.for(policy);
  const { findLeftovers, prune } = await import("../../../libs/control/prune.ts");
  const [state, target] = [await connections.state(), await connections.metastore("target")];
  const stored = policyState(state, policy.name);
  const hold = await stored.hold.get();
  if (hold && hold.kind !== "pause") throw explainHold(policy.name, hold);
  await checkOneWriter(connections.basics.config, [policy], target, state);
  // What this config leaves behind, the running one may still be replicating.
  const mismatch = await findOtherConfig(state, policy);
  if (mismatch) throw mismatch;

  const needs = { ...connections.basics, policy, state, stored, target, storage: await connections.storage() };
  const leftovers = await findLeftovers(needs);
  if (leftovers.length > 0 && !options.yes) {
    const lines = listing("on the target", leftovers.flatMap(describe), (line) => [line], {
      most: Infinity,
      option: "",
    });
    throw new UsageError(
      printable(`This would drop, with their files:\n${lines.join("\n")}\n`),
      "Add --yes to go ahead. To replicate them again instead, put them back in the policy.",
    );
  }
  if (leftovers.length > 0) await prune(needs, leftovers);

  const dropped = leftovers.map(({ name, isWhole, tables }) => ({ name, isWhole, tables }));
  if (options.json) printJson({ policy: policy.name, dropped });
  else if (dropped.length === 0) print(`${policy.name}: the policy has left nothing behind.`);
  else print(`${policy.name}: pruned.`, ...listing("dropped", leftovers.flatMap(describe), (line) => [line]));
}

export function registerPrune(program: Command): void {
  program
    .command("prune")
    .description("Drop the replicas that a change of the policy left behind")
    .argument("[policy]", "the policy, if there are several")
    .option("--yes", "go ahead; without it, only say what would be dropped")
    .option("--json", "print the result as JSON")
    .action(connected(pruneReplicas));
}
