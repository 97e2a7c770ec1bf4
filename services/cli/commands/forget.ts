import type { Command } from "commander";
import { inHistoryTurn } from "../../../libs/history/turns.ts";
import type { Lease } from "../../../libs/leases/lease.ts";
import { keyOf } from "../../../libs/model/names.ts";
import { policyState } from "../../../libs/state/layout.ts";
import { formatBytes } from "../../../libs/support/amounts.ts";
import { SkepError, UsageError } from "../../../libs/support/errors/errors.ts";
import { parseTableName, policyFor } from "../arguments.ts";
import { type Connections, connected } from "../connections.ts";
import { print, printable, printJson } from "../output.ts";

const RETRY_MS = 1_000;

interface Options {
  policy?: string;
  yes?: boolean;
  json?: boolean;
}

async function forgetTable(connections: Connections, text: string, options: Options): Promise<void> {
  const name = parseTableName(text);
  const key = keyOf(name);
  const policy = policyFor(await connections.policies(options.policy), name);
  const [{ Places }, { HistoryReader }, { forget, planForgetting }] = await Promise.all([
    import("../../../libs/history/files.ts"),
    import("../../../libs/history/reader.ts"),
    import("../../../libs/history/forget.ts"),
  ]);
  const needs = { ...connections.basics, state: await connections.state(), storage: await connections.storage() };
  const stored = policyState(needs.state, policy.name);
  const homes = (await stored.historyHomes.get()) ?? [];
  // An earlier base directory, or the other direction, may still have some of it.
  const bases = new Set([policy.externalBaseDir, ...homes.map(({ base }) => base)]);
  const readers = [...bases].map((base) => new HistoryReader(needs.storage, new Places(needs.config, policy, base)));
  const plans = await Promise.all(readers.map((reader) => reader.read((view) => planForgetting(view, key))));
  if (!plans.some(({ isKnown }) => isKnown))
    throw new SkepError(`The history has no ${key}.`, "Give the table's name on the source.");
  const names = [...new Set(plans.flatMap((plan) => [...plan.names.keys()]))];
  const bytes = plans.reduce((sum, plan) => sum + plan.bytes, 0);
  const earlier = names.length > 1 ? `, and that of its earlier names (${names.slice(1).join(", ")})` : "";
  if (!options.yes) {
    throw new UsageError(
      printable(
        `This would erase the history of ${key}${earlier}, with ${formatBytes(bytes)} of files. No earlier moment of it could be restored.`,
      ),
      "Add --yes to go ahead.",
    );
  }
  const erase = async (lease: Lease): Promise<boolean> => {
    for (const [index, reader] of readers.entries()) if (plans[index]?.isKnown) await forget({ ...needs, reader }, key);
    const sizes = await Promise.all(
      readers.map(async (reader) => [reader.places.base, (await reader.view()).keptBytes] as const),
    );
    await lease.commit([
      stored.historyHomes.set(homes.map((home) => ({ ...home, bytes: new Map(sizes).get(home.base) ?? 0 }))),
    ]);
    return true;
  };
  while (!(await inHistoryTurn(needs, policy.name, erase))) await needs.clock.sleep(RETRY_MS);
  if (options.json) printJson({ policy: policy.name, names, bytes });
  else print(`Erased the history of ${key}${earlier}, with ${formatBytes(bytes)} of files.`);
}

export function registerForget(program: Command): void {
  program
    .command("forget")
    .description("Erase a table's history at once, for data that must go. Its replica stays as it is")
    .argument("<database.table>", "its name on the source")
    .option("--policy <policy>", "the policy, if several could be meant")
    .option("--yes", "go ahead; without it, only say what would be erased")
    .option("--json", "print the result as JSON")
    .action(connected(forgetTable));
}
