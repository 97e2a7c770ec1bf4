// Kills the source's metastore under load, fails over, and checks the report once it is back. It starts a sandbox of its own.

import { setTimeout as sleep } from "node:timers/promises";
import { onSandbox } from "../../bench/support/sandbox.ts";
import type { Running } from "../support/deployment.ts";
import { loseSourceUnderLoad } from "../support/lost-source.ts";
import { eventually } from "../support/warehouses.ts";
import { killServer } from "./sandbox-servers.ts";

process.env.SKEP_SANDBOX_DIR = "";

await onSandbox(async (hive, skep, info) => {
  let start: (() => Running) | undefined;
  let metastore: Running | undefined;
  try {
    const outcome = await loseSourceUnderLoad(hive, skep, {
      afterCommits: 200,
      async strike() {
        start = killServer(info.directory, "source-metastore");
        await sleep(1_000);
      },
      async recover() {
        metastore = start?.();
        await eventually("the source", () => hive.metastores.source.identity().catch(() => undefined));
      },
    });
    console.log(JSON.stringify(outcome));
  } finally {
    await metastore?.stop();
  }
});
