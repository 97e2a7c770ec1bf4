import { expect, test } from "vitest";
import { historyOf } from "./history.ts";
import { describeFailure } from "./shrink.ts";
import { simulate } from "./simulate.ts";
import { SITUATIONS, type Situation } from "./world.ts";

const SEEDS = 500;

test(`the promises hold for ${SEEDS} seeds, which between them meet every race`, async () => {
  const reached = new Set<Situation>();
  for (let seed = 1; seed <= SEEDS; seed++) {
    const result = await simulate(historyOf(seed));
    if (result.failure) expect.fail(await describeFailure(historyOf(seed)));
    for (const situation of result.reached) reached.add(situation);
  }
  expect(SITUATIONS.filter((situation) => !reached.has(situation))).toEqual([]);
});

// They stand for these histories only while `historyOf` stays as it is.
test.each([
  [961, "a table leaves the policy while it is behind"],
  [3917, "a dirty table's sweeps come sooner than they can be replayed"],
  [22_334, "a table has a replica that the policy left behind, and one that it keeps up"],
  [24_768, "a table comes back into the policy after a transaction that wrote it and another"],
  [32_111, "a partition is renamed in the instant in which it appears"],
  [38_810, "sweeps are due faster than the applier loads them"],
  [55_707, "a table that is behind leaves the policy while a new bootstrap is beginning"],
  [70_612, "a restored source overtakes a resync again and again"],
  [90_235, "a table leaves the policy during a write, and the target forgets that it was aborted"],
  [96_412, "a restore of the target brings back a dropped database"],
])("the promises hold for seed %i, where %s", async (seed) => {
  expect((await simulate(historyOf(seed))).failure).toBeUndefined();
});

test("a seed gives the same run each time", async () => {
  const traceOf = async (seed: number) => {
    const lines: string[] = [];
    await simulate(historyOf(seed), (line) => lines.push(line));
    return lines;
  };
  for (const seed of [1, 2, 3]) {
    const first = await traceOf(seed);
    expect(first.length).toBeGreaterThan(50);
    expect(await traceOf(seed)).toEqual(first);
  }
});
