import type { Command } from "commander";
import { parseRate, RATE_REMEDY } from "../../../libs/config/size.ts";
import { bandwidthOverride } from "../../../libs/state/layout.ts";
import { formatBytes } from "../../../libs/support/amounts.ts";
import { UsageError } from "../../../libs/support/errors/errors.ts";
import { settingsOf } from "../arguments.ts";
import { withConnections } from "../connections.ts";
import { print, printJson } from "../output.ts";

type Choice = { bytesPerSecond: number | null } | "default";

function parseChoice(text: string): Choice {
  if (text === "default") return text;
  const bytesPerSecond = parseRate(text);
  if (bytesPerSecond === undefined) throw new UsageError(`"${text}" is not a bandwidth.`, RATE_REMEDY);
  return { bytesPerSecond };
}

export function registerThrottle(program: Command): void {
  program
    .command("throttle")
    .description("Show or change the bandwidth cap of all the copiers together, while they run")
    .argument("[rate]", "such as 50MB/s; off for no cap; default for the config's `bandwidth`", parseChoice)
    .option("--json", "print the result as JSON")
    .action((choice: Choice | undefined, { json }: { json?: boolean }, command: Command) =>
      withConnections({ ...settingsOf(command), readOnly: !choice }, async (connections) => {
        const state = await connections.state();
        const cell = bandwidthOverride(state);
        if (choice) await state.commit([choice === "default" ? cell.delete() : cell.set(choice)]);
        const override = await cell.get();
        const bytesPerSecond = override ? override.bytesPerSecond : connections.basics.config.bandwidth;
        const cap = bytesPerSecond === null ? "no cap" : `a cap of ${formatBytes(bytesPerSecond)}/s together`;
        if (json) printJson({ bytesPerSecond, from: override ? "throttle" : "config" });
        else print(`The copiers have ${cap}, ${override ? "as set by `skep throttle`" : "as in the config"}.`);
      }),
    );
}
