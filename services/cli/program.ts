import { readFileSync } from "node:fs";
import { setFlagsFromString } from "node:v8";
import { Command, CommanderError, Option } from "commander";
import { SkepError, UsageError } from "../../libs/support/errors/errors.ts";
import { LOG_LEVELS } from "../../libs/support/log.ts";
import { ensureHomeDirectory } from "../../libs/support/own-user.ts";
import { registerDashboard } from "./commands/dashboard.ts";
import { registerDemo } from "./commands/demo.ts";
import { registerDoctor } from "./commands/doctor.ts";
import { registerFailback } from "./commands/failback.ts";
import { registerFailover } from "./commands/failover.ts";
import { registerFiles } from "./commands/files.ts";
import { registerForget } from "./commands/forget.ts";
import { registerHistory } from "./commands/history.ts";
import { registerInit } from "./commands/init.ts";
import { registerPause } from "./commands/pause.ts";
import { registerPlan } from "./commands/plan.ts";
import { registerPrune } from "./commands/prune.ts";
import { registerRebootstrap } from "./commands/rebootstrap.ts";
import { registerRemove } from "./commands/remove.ts";
import { registerReplay } from "./commands/replay.ts";
import { registerReport } from "./commands/report.ts";
import { registerRestore } from "./commands/restore.ts";
import { registerResume } from "./commands/resume.ts";
import { registerResync } from "./commands/resync.ts";
import { registerRun } from "./commands/run.ts";
import { registerSandbox } from "./commands/sandbox.ts";
import { registerStatus } from "./commands/status.ts";
import { registerSyncAndWait } from "./commands/sync.ts";
import { registerThrottle } from "./commands/throttle.ts";
import { registerTransaction } from "./commands/transaction.ts";
import { registerVerify } from "./commands/verify.ts";

// On a large machine V8 lets garbage grow to three times what is in use before it collects any.
setFlagsFromString("--heap-growing-percent=60");
ensureHomeDirectory();

const FAILED = 1;
const BAD_USAGE = 2;

function report(error: unknown): number {
  // Commander has printed its own message by now.
  if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : BAD_USAGE;
  const text = error instanceof SkepError ? error.message : `An internal error: ${(error as Error)?.stack ?? error}`;
  process.stderr.write(`skep: ${text}\n`);
  return error instanceof UsageError ? BAD_USAGE : FAILED;
}

// As built, this file lies in dist/services/cli.
const { version, description } = JSON.parse(readFileSync(new URL("../../../package.json", import.meta.url), "utf8"));
const program = new Command("skep")
  .description(description)
  .version(version)
  .option("--config <file>", "the config file (default: $SKEP_CONFIG, or ./skep.yaml)")
  .addOption(
    new Option("--log-level <level>", "what to log on standard error").choices(LOG_LEVELS).env("SKEP_LOG_LEVEL"),
  )
  .configureHelp({ showGlobalOptions: true })
  .exitOverride();

for (const register of [
  registerInit,
  registerDoctor,
  registerRun,
  registerSyncAndWait,
  registerStatus,
  registerHistory,
  registerReport,
  registerPlan,
  registerVerify,
  registerDashboard,
  registerPause,
  registerResume,
  registerResync,
  registerRebootstrap,
  registerPrune,
  registerRemove,
  registerReplay,
  registerRestore,
  registerForget,
  registerFailover,
  registerFailback,
  registerThrottle,
  registerFiles,
  registerTransaction,
  registerDemo,
  registerSandbox,
]) {
  register(program);
}

// A reader such as `head` may close the pipe early.
process.stdout.on("error", (error: NodeJS.ErrnoException) => {
  if (error.code !== "EPIPE") throw error;
});

export async function run(): Promise<void> {
  try {
    await program.parseAsync();
  } catch (error) {
    process.exitCode = report(error);
  }
}
