// Restores to random moments in many seeds of the simulation. See docs/internals/testing.md.
import { parseArgs } from "node:util";
import { nothingSeen, simulateRestoring } from "../simulation/restoring.ts";

const { values } = parseArgs({
  options: {
    from: { type: "string", default: "1" },
    seeds: { type: "string", default: "1000" },
    /** Prints every write, and each failure's story. */
    trace: { type: "boolean", default: false },
  },
});
const [from, seeds, seen] = [Number(values.from), Number(values.seeds), nothingSeen()];
let failed = 0;
for (let seed = from; seed < from + seeds; seed++) {
  const failure = await simulateRestoring(seed, seen, values.trace ? console.log : undefined);
  if (failure) console.log(values.trace ? failure : failure.split("\n").slice(0, 1).join().slice(0, 500));
  failed += Number(failure !== undefined);
}
console.log(JSON.stringify({ from, seeds, failed, ...seen }));
process.exitCode = failed > 0 ? 1 : 0;
