import { type Command, Option } from "commander";
import { type CycleReport, readHistory, type StageReport } from "../../../libs/control/history.ts";
import { readRemovals } from "../../../libs/control/removals.ts";
import { policyState } from "../../../libs/state/layout.ts";
import { count, formatBytes, formatDuration } from "../../../libs/support/amounts.ts";
import { reasonFor } from "../../../libs/support/errors/codes.ts";
import { UsageError } from "../../../libs/support/errors/errors.ts";
import { policiesNamed } from "../arguments.ts";
import { type Connections, connected } from "../connections.ts";
import { listRemovals } from "../lists.ts";
import { print, printJson } from "../output.ts";

const DEFAULT_LIMIT = 20;
const HEADS = ["started", "type", "state", "dump", "load", "brought"];

function parseLimit(text: string): number {
  if (/^[1-9]\d{0,8}$/.test(text)) return Number(text);
  throw new UsageError(`"${text}" is not a number of cycles.`, "Give --limit a whole number above 0.");
}

function describeStage({ state, startedAt, endedAt, bytes }: StageReport): string {
  if (state === "skipped") return "-";
  if (state === "waiting") return state;
  const time = startedAt && endedAt ? formatDuration(Math.max(0, Date.parse(endedAt) - Date.parse(startedAt))) : state;
  return `${time}, ${formatBytes(bytes)}`;
}

function cellsOf({ startedAt, type, state, dump, load, events, tables }: CycleReport): string[] {
  const brought = [
    ...(events === undefined ? [] : [count(events, "event")]),
    ...(tables === undefined ? [] : [count(tables, type === "bootstrap" ? "table" : "new table")]),
  ];
  return [startedAt.replace(/\.\d+/, ""), type, state, describeStage(dump), describeStage(load), brought.join(", ")];
}

function remarksOn(cycle: CycleReport): string[] {
  const errors = (["dump", "load"] as const).flatMap((stage) => {
    const { error } = cycle[stage];
    return error ? [reasonFor({ ...error, stage })] : [];
  });
  return [...(cycle.reason ? [cycle.reason] : []), ...errors];
}

function describe(name: string, cycles: CycleReport[]): string[] {
  if (cycles.length === 0) return [`${name}: no cycle has begun yet.`];
  const rows = [HEADS, ...cycles.map(cellsOf)];
  const widths = HEADS.map((_, column) => rows.reduce((widest, row) => Math.max(widest, row[column]?.length ?? 0), 0));
  const line = (cells: string[]): string =>
    `  ${cells.map((cell, column) => cell.padEnd(widths[column] ?? 0)).join("  ")}`.trimEnd();
  return [
    `${name}:`,
    line(HEADS),
    ...cycles.flatMap((cycle) => [line(cellsOf(cycle)), ...remarksOn(cycle).map((remark) => `    ${remark}`)]),
  ];
}

async function showHistory(
  connections: Connections,
  name: string | undefined,
  { limit, json }: { limit: number; json?: boolean },
): Promise<void> {
  const named = policiesNamed(connections.basics.config, name);
  const state = await connections.state();
  const policies = await Promise.all(
    named.map(async ({ name }) => ({
      name,
      cycles: await readHistory(policyState(state, name), limit),
      ...(await readRemovals(state, name, { limit })),
    })),
  );
  if (json) printJson({ policies });
  else
    print(
      policies
        .flatMap((one) => [...describe(one.name, one.cycles), ...listRemovals(one, { most: limit, option: "--limit" })])
        .join("\n"),
    );
}

export function registerHistory(program: Command): void {
  program
    .command("history")
    .description("Show past cycles, and what was dropped, truncated and overwritten, the latest first")
    .argument("[policy]", "only this policy")
    .addOption(
      new Option("--limit <cycles>", "how many cycles, and how many removals, of each policy")
        .argParser(parseLimit)
        .default(DEFAULT_LIMIT),
    )
    .option("--json", "print the history as JSON")
    .action(connected(showHistory, { readOnly: true }));
}
