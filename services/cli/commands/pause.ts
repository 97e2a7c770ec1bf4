import { type Command, Option } from "commander";
import { SkepError } from "../../../libs/errors/errors.ts";
import { awaitStandstill, explainHold } from "../../../libs/service/holds.ts";
import { policyState } from "../../../libs/state/layout.ts";
import { onePolicy, parseTimeout, policiesNamed, settingsOf } from "../arguments.ts";
import { type Connections, withConnections } from "../connections.ts";
import { print, printJson } from "../output.ts";

const DEFAULT_TIMEOUT_MS = 60_000;

async function pausePolicy(connections: Connections, policy: string, timeoutMs: number): Promise<number> {
  const { clock } = connections.basics;
  const state = await connections.state();
  const stored = policyState(state, policy);
  const hold = (await stored.hold.get()) ?? { kind: "pause", since: clock.now() };
  if (hold.kind !== "pause") throw explainHold(policy, hold);
  await state.commit([stored.hold.set(hold)]);
  if (await awaitStandstill({ clock, state }, policy, AbortSignal.timeout(timeoutMs))) return hold.since;
  throw new SkepError(
    `The policy ${policy} is told to pause, but its services have not stopped working yet.`,
    "Run this again to go on waiting, or see their logs.",
  );
}

export function registerPause(program: Command): void {
  program
    .command("pause")
    .description("Stop changing the target, until `skep resume`; the source's events are still collected")
    .argument("[policy]", "the policy, if there are several")
    .addOption(
      new Option("--timeout <duration>", "how long to wait for the work under way to end")
        .argParser(parseTimeout)
        .default(DEFAULT_TIMEOUT_MS, "60s"),
    )
    .option("--json", "print the result as JSON")
    .action((name: string | undefined, { timeout, json }: { timeout: number; json?: boolean }, command: Command) =>
      withConnections(settingsOf(command), async (connections) => {
        const policy = onePolicy(policiesNamed(connections.basics.config, name)).name;
        const since = await pausePolicy(connections, policy, timeout);
        if (json) printJson({ policy, pausedAt: new Date(since).toISOString() });
        else print(`${policy}: paused. The target stays as it is until \`skep resume ${policy}\`.`);
      }),
    );
}
