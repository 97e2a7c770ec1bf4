// `npm run bench -- [WORKLOAD...] [--rounds N] [--size SHARE] [--plot FILE]`. docs/performance.md has the method.
import assert from "node:assert/strict";
import { parseArgs } from "node:util";
import type { Bench, Result } from "./support/measure.ts";
import { describe } from "./support/report.ts";
import { onSandbox } from "./support/sandbox.ts";
import { besideHive } from "./workloads/beside-hive.ts";
import { besideRclone } from "./workloads/beside-rclone.ts";
import { distance } from "./workloads/distance.ts";
import { metadataBacklog } from "./workloads/metadata.ts";
import { tenTimes } from "./workloads/scale.ts";
import { steadyRate } from "./workloads/steady.ts";

const WORKLOADS: Record<string, (bench: Bench) => Promise<void>> = {
  hive: besideHive,
  steady: steadyRate,
  metadata: metadataBacklog,
  files: besideRclone,
  distance,
  scale: tenTimes,
};

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    rounds: { type: "string", default: "3" },
    size: { type: "string", default: "1" },
    plot: { type: "string" },
  },
});
const names = positionals.length > 0 ? positionals : Object.keys(WORKLOADS);
const [rounds, size] = [Number(values.rounds), Number(values.size)];
for (const name of names)
  assert(name in WORKLOADS, `"${name}" is no workload. Choose among ${Object.keys(WORKLOADS).join(", ")}.`);
assert(
  Number.isInteger(rounds) && rounds > 0 && size > 0,
  "--rounds is a whole number, and it and --size are above 0.",
);

const results: Result[] = [];
const report = (result: Result): void => {
  results.push(result);
  console.log(describe(result));
};
await onSandbox(async (hive, _, { hdfs, postgres, s3 }) => {
  assert(hdfs && postgres && s3, "The sandbox needs --hdfs --postgres --s3.");
  for (const name of names) await WORKLOADS[name]?.({ hive, rounds, size, report });
});
