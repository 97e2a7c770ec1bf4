import { type Command, Option } from "commander";
import type { Policy } from "../../../libs/config/config.ts";
import { keyOf, type Name } from "../../../libs/model/names.ts";
import { within } from "../../../libs/monitor/cached.ts";
import type { PastChange } from "../../../libs/restore/changes.ts";
import type { RestoreReport } from "../../../libs/restore/restore.ts";
import { count, formatAmount, formatBytes } from "../../../libs/support/amounts.ts";
import { SkepError, UsageError } from "../../../libs/support/errors/errors.ts";
import { idParser, parseName, parseTime, policiesNamed, policyFor } from "../arguments.ts";
import { type Connections, connected } from "../connections.ts";
import { print, printJson } from "../output.ts";
import { progressLine } from "../progress.ts";
import { untilSignal } from "../services.ts";

const STATE_WAIT_MS = 2_000;
const CHANGES_SHOWN = 100;
/** What Hive takes whatever its settings. */
const NEW_NAME = /^\w{1,128}$/;

interface Options {
  at?: string;
  beforeEvent?: bigint;
  as?: Name;
  on: "source" | "target";
  policy?: string;
  allowBehind?: boolean;
  list?: boolean;
  dryRun?: boolean;
  json?: boolean;
}

/** Only the state knows of a failback, and a restore must work without the state. */
async function orientedPolicies(connections: Connections, name: string | undefined): Promise<Policy[]> {
  const { clock, config } = connections.basics;
  const configured = policiesNamed(config, name);
  const found = await within(clock, STATE_WAIT_MS, connections.policies(name)).catch(() => undefined);
  if (found === undefined)
    process.stderr.write(
      "Skep's state does not answer, so the policy is taken to run from the config's source to its target.\n",
    );
  return found ?? configured;
}

function describeChanges(name: Name, changes: PastChange[], earliest: string | null): string[] {
  const lines = changes
    .slice(0, CHANGES_SHOWN)
    .flatMap(({ name: key, time, eventId, text, bytes, isRemoval, command }) => [
      `  ${time}  ${(eventId === null ? "no event" : `event ${eventId}`).padEnd(14)}  ${name.table ? "" : `${key}: `}${text}${bytes ? ` (${formatBytes(bytes)})` : ""}`,
      ...(isRemoval && command ? [`      ${command}`] : []),
    ]);
  return [
    `${keyOf(name)}: ${count(changes.length, "change")}${earliest ? `. The history reaches back to ${earliest}.` : ", since nothing is recorded."}`,
    ...lines,
    ...(changes.length > CHANGES_SHOWN ? [`  and ${changes.length - CHANGES_SHOWN} earlier: see --json`] : []),
  ];
}

async function list(connections: Connections, policy: Policy, name: Name, { json }: Options): Promise<void> {
  const { listChanges } = await import("../../../libs/restore/changes.ts");
  const needs = { config: connections.basics.config, storage: await connections.storage() };
  const { changes, earliest } = await listChanges(needs, policy, name);
  if (json) printJson({ policy: policy.name, name: keyOf(name), earliest, changes });
  else print(...describeChanges(name, changes, earliest));
}

export function describeRestore({
  name,
  as,
  on,
  isDryRun,
  restored,
  tables,
  functions,
  notes,
}: RestoreReport): string[] {
  const sum = (of: "partitions" | "files" | "bytes"): number => tables.reduce((total, one) => total + one[of], 0);
  const amounts = [
    !name.includes(".") && count(tables.length, "table"),
    sum("partitions") > 0 && count(sum("partitions"), "partition"),
    formatAmount({ files: sum("files"), bytes: sum("bytes") }),
  ];
  return [
    `${isDryRun ? "Would restore" : "Restored"} ${name} as ${as} on the ${on}: ${amounts.filter(Boolean).join(", ")}.`,
    `  Its last change is of ${restored.time}, event ${restored.eventId}.`,
    ...notes.map((note) => `  ${note}`),
    ...(functions > 0 && !isDryRun
      ? [`  Run RELOAD FUNCTION in Hive to use its ${count(functions, "function")}.`]
      : []),
  ];
}

function newNameFor(name: Name, as: Name | undefined): Name {
  const example = name.table === null ? "drill" : `rescue.${name.table}`;
  if (as === undefined) throw new UsageError("The copy needs a name.", `Add --as ${example}, or use --list.`);
  if ((as.table === null) !== (name.table === null)) {
    const kind = name.table === null ? "database" : "table";
    throw new UsageError(`${keyOf(name)} is a ${kind}, so --as must name one too.`, `Write it as --as ${example}.`);
  }
  const isPlain =
    NEW_NAME.test(as.database) && (as.table === null || as.table === name.table || NEW_NAME.test(as.table));
  if (isPlain) return as;
  throw new UsageError(`--as: "${keyOf(as)}" is not a name that Hive is sure to take.`, "Use letters, digits and _.");
}

async function restoreName(configured: Connections, text: string, options: Options): Promise<void> {
  const { at, beforeEvent, on, allowBehind: allowsBehind, dryRun: isDryRun } = options;
  const name = parseName(text);
  const as = options.list ? name : newNameFor(name, options.as);
  const { clock } = configured.basics;
  const time = at === undefined ? undefined : parseTime("--at", at, clock.now());
  const policy = policyFor(await orientedPolicies(configured, options.policy), name);
  const connections = configured.for(policy);
  if (options.list) return list(connections, policy, name, options);
  // What was recorded before it was turned off may be old, which must not pass for the present.
  if (policy.history === null && time === undefined && beforeEvent === undefined)
    throw new SkepError(`The policy ${policy.name} has \`keepHistory: off\`.`, "Turn it on, and let a sweep pass.");

  const { restore } = await import("../../../libs/restore/restore.ts");
  const signal = untilSignal();
  const needs = {
    ...connections.basics,
    ...{ policy, signal, storage: await connections.storage(), target: await connections.metastore("target") },
  };
  const when = [
    at && `--at ${at}`,
    beforeEvent !== undefined && `--before-event ${beforeEvent}`,
    allowsBehind && "--allow-behind",
  ];
  const progress = progressLine(clock);
  const report = await restore(needs, {
    ...{ name, as, time, beforeEvent, allowsBehind, isDryRun },
    request: ["skep restore", keyOf(name), ...when, "--as", keyOf(as), on === "source" && "--on source"]
      .filter(Boolean)
      .join(" "),
    source: on === "source" ? await connections.metastore("source") : undefined,
    onProgress: progress.show,
  })
    .catch((error: unknown) => {
      throw signal.aborted ? new SkepError("Interrupted.", "Run the same command again to go on from here.") : error;
    })
    .finally(progress.end);
  if (options.json) printJson({ policy: policy.name, ...report });
  else print(...describeRestore(report));
}

export function registerRestore(program: Command): void {
  const event = new Option("--before-event <id>", "as it was just before that event of the source");
  program
    .command("restore")
    .description("Build a writable copy of a table or a database as it was at an earlier moment, or is now")
    .argument("<database[.table]>", "the name that it had on the source then")
    .option("--as <database[.table]>", "the copy's name, which must be free", parseName)
    .option("--at <time>", "as it was then: 2026-03-01T14:30:00Z, or 2h for so long ago")
    .addOption(event.argParser(idParser("an event id", "as --list shows it")).conflicts("at"))
    .addOption(new Option("--on <side>", "where to build it").choices(["target", "source"]).default("target"))
    .option("--allow-behind", "take each of a database's tables as far as it had come, and not all as of one event")
    .option("--policy <policy>", "the policy, if several could be meant")
    .addOption(
      new Option("--list", "only show what happened to the name, and when").conflicts([
        "as",
        "at",
        "beforeEvent",
        "dryRun",
      ]),
    )
    .option("--dry-run", "only say which moment would be restored, and check that its files are there")
    .option("--json", "print the result as JSON")
    .action(connected(restoreName, { readOnly: true }));
}
