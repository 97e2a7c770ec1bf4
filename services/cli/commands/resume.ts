import type { Command } from "commander";
import { policyState } from "../../../libs/state/layout.ts";
import { onePolicy, policiesNamed, settingsOf } from "../arguments.ts";
import { withConnections } from "../connections.ts";
import { print, printJson } from "../output.ts";

export function registerResume(program: Command): void {
  program
    .command("resume")
    .description("Let through the removals that the brake holds")
    .argument("[policy]", "the policy, if there are several")
    .option("--json", "print the result as JSON")
    .action((name: string | undefined, { json }: { json?: boolean }, command: Command) =>
      withConnections(settingsOf(command), async (connections) => {
        const policy = onePolicy(policiesNamed(connections.basics.config, name)).name;
        const state = await connections.state();
        const { brake } = policyState(state, policy);
        const braking = await brake.get();
        if (braking && !braking.isReleased) await state.commit([brake.set({ ...braking, isReleased: true })]);
        if (json) printJson({ policy, released: braking?.reason ?? null });
        else
          print(`${policy}: ${braking ? `the held removals will now be made. ${braking.reason}` : "nothing is held."}`);
      }),
    );
}
