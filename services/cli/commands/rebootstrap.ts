import type { Command } from "commander";
import { isRunning } from "../../../libs/state/holds.ts";
import { leases } from "../../../libs/state/layout.ts";
import { count } from "../../../libs/support/amounts.ts";
import { UsageError } from "../../../libs/support/errors/errors.ts";
import { onePolicy } from "../arguments.ts";
import { type Connections, connected } from "../connections.ts";
import { print, printJson } from "../output.ts";
import { checkOneWriter, checkSides, checkStorage } from "../preflight.ts";

interface Options {
  yes?: boolean;
  keepExternalFiles?: boolean;
  json?: boolean;
}

async function rebootstrap(configured: Connections, name: string | undefined, options: Options): Promise<void> {
  const policy = onePolicy(await configured.policies(name));
  const connections = configured.for(policy);
  const { config } = connections.basics;
  const { findDoomed, rebootstrapPolicy, refuseAfterFailover } = await import(
    "../../load-applier/teardown/rebootstrap.ts"
  );
  const [source, target] = [await connections.metastore("source"), await connections.metastore("target")];
  const state = await connections.state();
  await refuseAfterFailover(state, policy.name);
  await checkOneWriter(config, [policy], target, state);
  // The replica may be the only copy left, so it goes only while a source is there to fill it again.
  await checkSides({ config, source, target });
  const onSource = await source.databaseNames();
  if (!options.yes) {
    const doomed = await findDoomed({ config, target }, policy, onSource);
    const named = doomed.map(({ name, tables }) => `${name} (${count(tables, "table")})`).join(", ");
    throw new UsageError(
      `This would drop ${named || "nothing"} on the target, and copy everything again. Whatever the source has lost would ${policy.history ? "stay only in the history, until that expires" : "be gone for good"}.`,
      "Add --yes to go ahead. `skep resync` compares everything and copies only what differs.",
    );
  }
  const storage = await connections.storage();
  await checkStorage(config, [policy], storage);
  const needs = { ...connections.basics, state, storage, target, bus: await connections.bus() };
  const wasRunning = await isRunning(state, leases.loadApplier(policy.name));
  const dropped = await rebootstrapPolicy(needs, policy, onSource, options.keepExternalFiles ?? false);

  const databases = dropped.map(({ name, tables }) => ({ name, tables }));
  if (options.json) return printJson({ policy: policy.name, dropped: databases });
  const tables = databases.reduce((sum, one) => sum + one.tables, 0);
  print(
    `${policy.name}: dropped ${count(tables, "table")} in ${count(databases.length, "database")}.`,
    wasRunning
      ? "The bootstrap is starting. `skep wait` returns when it is done."
      : "No service is running. The bootstrap starts with `skep sync` or `skep run`.",
  );
}

export function registerRebootstrap(program: Command): void {
  program
    .command("rebootstrap")
    .description("Drop the replica that a policy made, forget it, and start again")
    .argument("[policy]", "the policy, if there are several")
    .option("--yes", "go ahead; without it, only say what would be dropped")
    .option("--keep-external-files", "leave external tables' files, so that only those that differ are copied again")
    .option("--json", "print the result as JSON")
    .action(connected(rebootstrap));
}
