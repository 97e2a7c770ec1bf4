import { type Command, Option } from "commander";
import type { Policy } from "../../../libs/config/config.ts";
import { missingServices, type PolicyStatus, readStatus } from "../../../libs/control/status.ts";
import type { TableName } from "../../../libs/model/objects.ts";
import { scopeFingerprint } from "../../../libs/model/scope.ts";
import { Staging } from "../../../libs/staging/staging.ts";
import { liftStopIfUnmarked } from "../../../libs/staging/stop.ts";
import { explainHold } from "../../../libs/state/holds.ts";
import { policyState } from "../../../libs/state/layout.ts";
import { readNotes } from "../../../libs/state/notes.ts";
import { explainOtherConfig, findOtherConfig } from "../../../libs/state/other-config.ts";
import type { State } from "../../../libs/state/state.ts";
import { requestWait } from "../../../libs/state/wait.ts";
import { count, formatDuration } from "../../../libs/support/amounts.ts";
import { cancellation, pause } from "../../../libs/support/async/signals.ts";
import { SkepError } from "../../../libs/support/errors/errors.ts";
import { parseTableName, parseTimeout, policiesCovering } from "../arguments.ts";
import { type Connections, connected } from "../connections.ts";
import { print, printJson } from "../output.ts";
import { showProgress } from "../progress.ts";
import { prepareServices, SERVICES, type Service, untilSignal } from "../services.ts";

const DEFAULT_WAIT_MS = 60_000;
/** As long as the lease of a process that was killed, or the last work of one that reloads. */
const RELOAD_MS = 12_000;
const RELOAD_POLL_MS = 100;

interface Options {
  table?: TableName;
  timeout?: number;
  json?: boolean;
}

function explainDelay(status: PolicyStatus): string {
  const missing = missingServices(status);
  if (missing.length > 0) return `Not running: ${missing.join(", ")}. Use \`skep run\`, or \`skep sync\`.`;
  const [first] = status.dirty;
  if (status.problems.length > 0) return status.problems.join(" ");
  if (first)
    return `${count(status.dirty.length, "name")} still dirty, first ${first.name}: ${first.waiting ?? first.reason}`;
  if (status.progress.bytesPending > 0) return "Copies are pending. Check that an external-table-copier is running.";
  return "Give it longer with --timeout, or see `skep status`.";
}

/** Before the servers are checked, since the source of one that is failed over may be gone. */
async function refuseHeld(connections: Connections, policies: Policy[]): Promise<void> {
  for (const { name } of policies) {
    const hold = await policyState(await connections.state(), name).hold.get();
    if (hold) throw explainHold(name, hold);
  }
}

/** Or else a wait begun just after `_non_recoverable` was removed would fail before the dump-writer had looked. */
async function noticeLiftedStop(connections: Connections, policy: string): Promise<void> {
  const state = await connections.state();
  const stored = policyState(state, policy);
  if ((await stored.stop.get()) === undefined) return;
  const staging = new Staging(await connections.storage(), connections.basics.config.staging, policy);
  // Whoever only waits may have no rights in staging, and is then told of the stop.
  await liftStopIfUnmarked(state, stored, staging).catch(() => undefined);
}

/** A process that has just been sent SIGHUP is given time to take the new config. */
async function refuseOtherConfig({ clock }: Connections["basics"], state: State, policies: Policy[]): Promise<void> {
  const deadline = clock.elapsed() + RELOAD_MS;
  for (const policy of policies) {
    for (let found = await findOtherConfig(state, policy); found; found = await findOtherConfig(state, policy)) {
      if (clock.elapsed() >= deadline) throw found;
      await clock.sleep(RELOAD_POLL_MS);
    }
  }
}

/** Waits for each policy, with the services, if given, running meanwhile. */
async function awaitPolicies(
  connections: Connections,
  policies: Policy[],
  options: Options,
  services?: Service,
): Promise<void> {
  const { clock } = connections.basics;
  const state = await connections.state();
  const interrupted = untilSignal();
  const waiting = cancellation(interrupted);
  const serving = cancellation();
  const startedAt = clock.elapsed();
  const table = options.table ?? null;
  await refuseOtherConfig(connections.basics, state, policies);
  for (const { name } of policies) await noticeLiftedStop(connections, name);
  // Asked before the services start, so that a bootstrap answers it with no sweep.
  const requests = await Promise.all(
    policies.map(({ name }) => requestWait({ clock, state }, { policy: name, table, signal: waiting.signal })),
  );
  const running = services?.(serving.signal).finally(() => waiting.abort());
  running?.catch(() => undefined);
  if (options.timeout !== undefined) void pause(clock, options.timeout, waiting.signal).then(() => waiting.abort());
  const progress = showProgress(
    clock,
    policies.map(({ name }) => policyState(state, name)),
    waiting.signal,
  );

  const results = [];
  try {
    const outcomes = await Promise.allSettled(requests.map((request) => request.answer()));
    const seconds = Math.round(clock.elapsed() - startedAt) / 1000;
    for (const [index, policy] of policies.entries()) {
      const { name } = policy;
      const outcome = outcomes[index];
      if (outcome?.status === "rejected") throw outcome.reason;
      if (outcome?.value === undefined) {
        if (interrupted.aborted) throw new SkepError("Interrupted.", "Run it again to go on from here.");
        const status = await readStatus(
          { clock, state, source: await connections.for(policy).metastore("source") },
          policy,
        );
        throw new SkepError(
          `The policy ${name} did not catch up in ${formatDuration(seconds * 1000)}.`,
          explainDelay(status),
        );
      }
      // Whoever answered may have started since.
      if ((await policyState(state, name).dumpCursor.get())?.scope !== scopeFingerprint(policy))
        throw explainOtherConfig(name);
      results.push({
        name,
        eventId: outcome.value,
        seconds,
        skipped: await readNotes(policyState(state, name), "skipped"),
      });
    }
  } finally {
    waiting.abort();
    serving.abort();
    await Promise.all([progress, running]);
  }

  if (options.json) return printJson({ policies: results });
  for (const { name, eventId, seconds, skipped } of results) {
    const left =
      skipped.length > 0 && !table ? ` Skipped: ${count(skipped.length, "object")}; see \`skep status\`.` : "";
    print(`${name}: up to date as of event ${eventId}, after ${formatDuration(seconds * 1000)}.${left}`);
  }
}

export function registerSyncAndWait(program: Command): void {
  const timeout = (): Option => new Option("--timeout <duration>", "give up after this long").argParser(parseTimeout);

  program
    .command("sync")
    .description("Run the services until the target has all that the source has now, then exit")
    .argument("[policy]", "only this policy")
    .addOption(timeout())
    .option("--json", "print the result as JSON")
    .action(
      connected(async (connections, name: string | undefined, options: Options) => {
        const policies = await connections.policies(name);
        await refuseHeld(connections, policies);
        await awaitPolicies(connections, policies, options, await prepareServices(SERVICES, connections, policies));
      }),
    );

  program
    .command("wait")
    .description("Wait until the running services have brought the target all that the source has now")
    .argument("[policy]", "only this policy")
    .option("--table <database.table>", "only this table, by its name on the source", parseTableName)
    .addOption(timeout().default(DEFAULT_WAIT_MS, "60s"))
    .option("--json", "print the result as JSON")
    .action(
      connected(async (connections, name: string | undefined, options: Options) => {
        const policies = policiesCovering(await connections.policies(name), options.table);
        return awaitPolicies(connections, policies, options);
      }),
    );
}
