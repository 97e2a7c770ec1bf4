import { Argument, type Command } from "commander";
import { cancellation } from "../../../libs/async/signals.ts";
import { chooseAddress } from "../../../libs/operator/web/access.ts";
import { followDirections } from "../../../libs/service/orientation.ts";
import { policyState } from "../../../libs/state/layout.ts";
import { type Connections, connected } from "../connections.ts";
import { showProgress } from "../progress.ts";
import { prepareServices, SERVICES, type ServiceName, untilSignal } from "../services.ts";
import { type Announce, listenOption, withWeb } from "../web.ts";

async function runServices(
  names: readonly ServiceName[],
  connections: Connections,
  stop: AbortSignal,
  announce: Announce,
): Promise<void> {
  const { clock, config, log } = connections.basics;
  const verifies = names.includes("dump-writer") && config.policies.some(({ verification }) => verification);
  const state = await connections.state();
  const showing = cancellation(stop);
  const stored = config.policies.map(({ name }) => policyState(state, name));
  const progress = names.includes("load-applier") && showProgress(clock, stored, showing.signal);
  let announced: Promise<unknown> | undefined;
  await followDirections({ clock, state }, config.policies, stop, async (policies, signal) => {
    const services = await prepareServices(verifies ? [...names, "verifier"] : names, connections, policies);
    announced ??= announce();
    await announced;
    await services(signal);
  }).finally(() => showing.abort());
  await progress;
  log.info({}, "Stopped.");
}

function run(connections: Connections, names: ServiceName[], { listen }: { listen?: string }): Promise<void> {
  const http = chooseAddress(connections.basics.config.http, listen);
  const [components, stop] = [names.length > 0 ? names : SERVICES, untilSignal()];
  return withWeb(connections, { http, components, stop }, (announce) =>
    runServices(components, connections, stop, announce),
  );
}

export function registerRun(program: Command): void {
  program
    .command("run")
    .description("Run the named services, or all four, until a signal")
    .addArgument(new Argument("[service...]", "a service to run in this process").choices(SERVICES))
    .addOption(listenOption())
    .action(connected(run, { logLevel: "info" }));
}
