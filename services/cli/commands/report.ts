import { writeFile } from "node:fs/promises";
import type { Command } from "commander";
import type { PolicyReport, Report } from "../../../libs/report/report.ts";
import { describeCoverage, describeVerification, formatLag, formatSeconds } from "../../../libs/report/words.ts";
import { messageOf, SkepError, UsageError } from "../../../libs/support/errors/errors.ts";
import { parseTime } from "../arguments.ts";
import { type Connections, connected } from "../connections.ts";
import { listing, listRemovals } from "../lists.ts";
import { print, printJson } from "../output.ts";

const LINES_SHOWN = 20;

interface Options {
  since: string;
  until?: string;
  html?: string;
  all?: boolean;
  json?: boolean;
}

function describe(report: PolicyReport, { all }: Options): string[] {
  const { name, rpo, outages, verifications } = report;
  const extent = { most: all ? Infinity : LINES_SHOWN, option: "--all" };
  const worst = `${formatLag(rpo.worstSeconds)}${rpo.worstSeconds ? ` at ${rpo.worstAt}` : ""}`;
  const orNone = (title: string, lines: string[]): string[] =>
    lines.length > 0 ? lines : [`  ${title.padEnd(11)} none`];
  const stops = listing(
    "outages",
    outages,
    ({ from, to, seconds, causes }) => [
      `${from}, ${to ? "for" : "so far"} ${formatSeconds(seconds)}: ${causes.join("; ")}`,
    ],
    extent,
  );
  const checks = listing(
    "verifications",
    verifications,
    (one) => [
      `${one.endedAt}: ${describeVerification(one)}`,
      ...listing("not passed", one.others, (other) => [`${other.name}: ${other.verdict}`], extent),
      ...(all ? listing("passed", one.passed, (table) => [table], extent) : []),
    ],
    extent,
  );
  return [
    `${name}:`,
    `  RPO         median ${formatLag(rpo.medianSeconds)}, p99 ${formatLag(rpo.p99Seconds)}, worst ${worst}`,
    `              ${describeCoverage(report)}`,
    ...listing("furthest behind", rpo.worstTables, (one) => [`${one.name}: ${formatLag(one.seconds)} at ${one.at}`]),
    ...orNone("outages", stops),
    ...orNone("removals", listRemovals(report, extent)),
    ...orNone("verified", checks),
  ];
}

async function writeHtml(file: string, report: Report): Promise<void> {
  const { htmlOf } = await import("../../../libs/report/html.ts");
  await writeFile(file, htmlOf(report)).catch((error: unknown) => {
    throw new SkepError(
      `The report cannot be written: ${messageOf(error)}.`,
      "Give --html a file in a directory that you may write to.",
    );
  });
}

async function showReport(connections: Connections, name: string | undefined, options: Options): Promise<void> {
  const { clock, config } = connections.basics;
  const now = clock.now();
  const from = parseTime("--since", options.since, now);
  const to = options.until === undefined ? now : Math.min(now, parseTime("--until", options.until, now));
  if (from >= to) throw new UsageError("The period ends before it begins.", "Give --since an earlier time.");
  const { reportOn } = await import("../../../libs/report/report.ts");
  const policies: PolicyReport[] = [];
  for (const policy of await connections.policies(name)) {
    const needs = {
      clock,
      state: await connections.state(),
      source: await connections.for(policy).metastore("source"),
    };
    policies.push(await reportOn(needs, policy, { from, to }));
  }
  const report = {
    namespace: config.namespace,
    from: new Date(from).toISOString(),
    to: new Date(to).toISOString(),
    policies,
  };
  if (options.html !== undefined) await writeHtml(options.html, report);
  if (options.json) printJson(report);
  else print([`From ${report.from} to ${report.to}`, ...policies.flatMap((one) => describe(one, options))].join("\n"));
}

export function registerReport(program: Command): void {
  program
    .command("report")
    .description("Report the lag, outages, removals and verifications over a period of the last 30 days")
    .argument("[policy]", "only this policy")
    .option("--since <time>", "the period's start: 2026-03-01T00:00Z, or 24h for so long ago", "24h")
    .option("--until <time>", "its end (default: now)")
    .option("--html <file>", "also write the report to this file, as one page")
    .option("--all", "list everything, and the tables that each verification passed")
    .option("--json", "print the report as JSON")
    .action(connected(showReport, { readOnly: true }));
}
