import type { Command } from "commander";
import type { MetastoreReader } from "../../../libs/catalog/metastore.ts";
import type { Policy } from "../../../libs/config/config.ts";
import { missingServices, type PolicyStatus, readStatus } from "../../../libs/control/status.ts";
import { type LateWrites, readLateWrites } from "../../../libs/failover/late-writes.ts";
import { explainFailover } from "../../../libs/failover/status.ts";
import type { WatchNeeds } from "../../../libs/monitor/policy-watch.ts";
import type { Finding } from "../../../libs/monitor/verdict.ts";
import { adviceOnBrake } from "../../../libs/replica/level.ts";
import { policyState, type TransferProgress } from "../../../libs/state/layout.ts";
import type { State } from "../../../libs/state/state.ts";
import { count, formatBytes, formatDuration } from "../../../libs/support/amounts.ts";
import { sizeOf } from "../../../libs/verify/capped.ts";
import { type Connections, connected } from "../connections.ts";
import { type Extent, listing, withReason } from "../lists.ts";
import { print, printJson } from "../output.ts";

const NAMES_SHOWN = 20;

interface Options {
  all?: boolean;
  check?: boolean;
  json?: boolean;
}

type Report = PolicyStatus & {
  lastReplIds?: Record<string, bigint>;
  writtenAfterCutOff?: LateWrites | null;
  check?: { passed: boolean; faults: Finding[] };
};

/** Null if the old source does not answer. */
async function withLateWrites(
  { source, state }: { source: MetastoreReader; state: State },
  policy: Policy,
  status: PolicyStatus,
): Promise<Report> {
  const failover = await policyState(state, policy.name).failover.get();
  if (failover === undefined) return status;
  return { ...status, writtenAfterCutOff: await readLateWrites(source, policy, failover).catch(() => null) };
}

function describeFailover({ name, failover, writtenAfterCutOff: late }: Report, extent: Extent): string[] {
  const written = late?.names.map((one) => `${one.name}: ${count(sizeOf(one.changes), "change")}`) ?? [];
  return [
    `  failover    ${failover && explainFailover(name, failover).detail}`,
    ...(late === null ? ["  The old source does not answer."] : []),
    ...listing("written on the old source after the cut-off", written, (line) => [line], extent),
    ...(late?.isComplete === false ? ["  Its log was not all read. `skep failback` reports everything."] : []),
  ];
}

function describeVerification({
  tables,
  drifted,
  error,
  isRepairRequested,
}: NonNullable<Report["verification"]>): string {
  if (error !== null) return `it did not pass. ${drifted > 0 ? `${drifted} had drifted. ` : ""}${error}`;
  if (drifted === 0) return `no drift in ${count(tables, "table")}`;
  return `${drifted} of ${count(tables, "table")} had drifted. ${isRepairRequested ? "A repair was asked for." : "Run `skep verify --repair`."}`;
}

function describeHistory({ history }: Report): string {
  if (history === null) return "off: what is removed from the replica is gone";
  const { bytes, earliest, isShortened, problem } = history;
  const reach = earliest === null ? "nothing can be restored yet" : `restores back to ${earliest}`;
  const notes = [isShortened && "maxHistorySize has shortened the window.", problem];
  return [`${formatBytes(bytes)}; ${reach}`, ...notes.filter(Boolean)].join(". ");
}

function describeTransfer({
  name,
  bytesDone,
  bytesLeft,
  bytesPerSecond,
  secondsLeft,
  waiting,
}: TransferProgress): string {
  const pace =
    secondsLeft === null ? "" : `, ${formatBytes(bytesPerSecond)}/s, about ${formatDuration(secondsLeft * 1000)} left`;
  return `${name}: ${formatBytes(bytesDone)} of ${formatBytes(bytesDone + bytesLeft)}${pace}. ${waiting ?? ""}`.trimEnd();
}

function describe(report: Report, { all }: Options): string[] {
  const extent = { most: all ? Infinity : NAMES_SHOWN, option: "--all" };
  const { lag, watermarks, progress, listings, brake, stopped, pausedAt, nextCycleAt, verification } = report;
  const heading = `${report.name}: ${report.phase}${report.direction === "reverse" ? ", in reverse: from the config's target to its source" : ""}`;
  if (report.failover) return [heading, ...describeFailover(report, extent)];
  const missing = missingServices(report);
  // What is failing or waiting comes first, so that a bootstrap's long list does not hide it.
  const dirty = report.dirty.toSorted(
    (one, other) => other.failures - one.failures || Number(!!other.waiting) - Number(!!one.waiting),
  );
  return [
    heading,
    ...(stopped ? [`  stopped     (${stopped.code}) ${stopped.problem} ${stopped.remedy}`] : []),
    ...(pausedAt ? [`  paused      since ${pausedAt}. Run \`skep resume ${report.name}\` to go on.`] : []),
    ...(brake ? [`  brake       Removals are held. ${brake.reason} ${adviceOnBrake(report.name)}`] : []),
    ...report.problems.map((problem) => `  problem     ${problem}`),
    ...(missing.length > 0 ? [`  not running ${missing.join(", ")}`] : []),
    `  lag         ${lag ? `${lag.seconds} s, ${count(lag.events, "event")}` : "unknown"}`,
    ...(nextCycleAt ? [`  next cycle  ${nextCycleAt}`] : []),
    ...(verification ? [`  verified    ${verification.endedAt}: ${describeVerification(verification)}`] : []),
    ...(report.sweptAt ? [`  swept       ${report.sweptAt}`] : []),
    `  history     ${describeHistory(report)}`,
    `  event ids   source ${watermarks.source ?? "-"}, dumped ${watermarks.dumped ?? "-"}, loaded ${watermarks.loaded ?? "-"}`,
    `  copied      ${count(progress.filesCopied, "file")}, ${formatBytes(progress.bytesCopied)}; ${formatBytes(progress.bytesPending)} pending`,
    `  listings    ${listings.made} made for events, ${listings.skipped} not needed`,
    ...(report.openTransactions.length > 0
      ? [`  open        source transactions ${report.openTransactions.join(", ")}`]
      : []),
    ...listing("copying", report.transfers, (transfer) => [describeTransfer(transfer)], extent),
    ...listing(
      "dirty",
      dirty,
      ({ name, reason, waiting }) => [`${name}: ${reason}${waiting ? ` ${waiting}` : ""}`],
      extent,
    ),
    ...listing("incomplete", report.incomplete, withReason, extent),
    ...listing("skipped", report.skipped, withReason, extent),
    ...listing("watermarks", Object.entries(report.lastReplIds ?? {}), ([name, id]) => [`${name}: ${id}`], extent),
  ];
}

function describeCheck({ check }: Report): string[] {
  if (check === undefined) return [];
  if (check.passed) return ["  check       passed"];
  return check.faults.map(({ title, detail }) => `  check       FAILED: ${title}. ${detail}`.trimEnd());
}

/** By the rules of the dashboard's verdict. */
async function check(needs: WatchNeeds, policy: Policy): Promise<Report["check"]> {
  const [{ PolicyWatch }, { faultsIn }] = await Promise.all([
    import("../../../libs/monitor/policy-watch.ts"),
    import("../../../libs/monitor/verdict.ts"),
  ]);
  const faults = faultsIn(await new PolicyWatch(needs, policy).reading());
  return { passed: faults.length === 0, faults };
}

async function showStatus(connections: Connections, name: string | undefined, options: Options): Promise<void> {
  const { clock } = connections.basics;
  const policies = await connections.policies(name);
  const reports = await Promise.all(
    policies.map(async (policy): Promise<Report> => {
      const source = await connections.for(policy).metastore("source");
      const needs = { clock, state: await connections.state(), source };
      const read = await withLateWrites(needs, policy, await readStatus(needs, policy));
      const status = options.check ? { ...read, check: await check(needs, policy) } : read;
      if (!options.all) return status;
      const marks = await policyState(needs.state, policy.name).lastReplId.all();
      return { ...status, lastReplIds: Object.fromEntries([...marks].sort()) };
    }),
  );
  if (options.json) printJson({ policies: reports });
  else print(reports.flatMap((report) => [...describe(report, options), ...describeCheck(report)]).join("\n"));
  if (reports.some((report) => report.check?.passed === false)) process.exitCode = 1;
}

export function registerStatus(program: Command): void {
  program
    .command("status")
    .description("Show each policy's phase, lag and watermarks, and its dirty and skipped tables with their reasons")
    .argument("[policy]", "only this policy")
    .option("--all", "list every name, and each one's watermark")
    .option("--check", "exit 1 unless the services run and no table is failing, held, incomplete, drifted or overdue")
    .option("--json", "print the status as JSON")
    .action(connected(showStatus, { readOnly: true }));
}
