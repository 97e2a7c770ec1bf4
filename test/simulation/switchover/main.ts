import { parseArgs } from "node:util";
import { simulateSwitchovers } from "./simulate.ts";

const { values } = parseArgs({
  options: {
    from: { type: "string", default: "1" },
    seeds: { type: "string", default: "100" },
    trace: { type: "boolean" },
  },
});
const [from, seeds] = [Number(values.from), Number(values.seeds)];
let failed = 0;
for (let seed = from; seed < from + seeds; seed++) {
  const failure = await simulateSwitchovers(seed, values.trace ? console.log : undefined);
  if (failure === undefined) continue;
  failed++;
  console.log(`Seed ${seed}: ${values.trace ? failure : failure.slice(0, 300)}`);
}
console.log(JSON.stringify({ from, seeds, failed }));
process.exitCode = failed > 0 ? 1 : 0;
