import { describe, expect, it } from "vitest";
import { Fuzzer } from "../../../fuzz/fuzzer.ts";
import { createTargets } from "../../../fuzz/targets.ts";
import type { Target } from "../../../fuzz/trial.ts";

const SEED = 1;
const INPUTS = 100;

describe("a short run of the fuzzer", () => {
  it.each(Object.entries(createTargets(SEED)))("finds no fault in: %s", (name, target) => {
    const fuzzer = new Fuzzer(name, target, SEED);
    fuzzer.run(INPUTS);
    // Inputs that were all refused, or all accepted, would leave half of the checks unused.
    expect(fuzzer.accepted).toBeGreaterThan(0);
    expect(fuzzer.accepted).toBeLessThan(INPUTS);
  });

  it("reports a failure with its seed and input", () => {
    const broken: Target = () => ({
      input: { bytes: Buffer.of(0xab), id: 5n },
      check: () => {
        throw new TypeError("undocumented");
      },
    });
    expect(() => new Fuzzer("broken", broken, 7).run(1)).toThrow('broken, seed 7, input 1: {"bytes":"ab","id":"5"}');
  });
});
