import { expect, test } from "vitest";
import { simulateSwitchovers } from "./switchover/simulate.ts";

const SEEDS = 40;

test(`failing over and back loses no row unnoticed, for ${SEEDS} seeds`, async () => {
  for (let seed = 1; seed <= SEEDS; seed++) expect(await simulateSwitchovers(seed), `Seed ${seed}`).toBeUndefined();
});

// They stand for these histories only while the story's choices stay as they are.
test.each([
  [41, "the source compacts the same write ids twice"],
  [120, "the state is lost in the middle of a second failback"],
])("nor for seed %i, where %s", async (seed) => {
  expect(await simulateSwitchovers(seed)).toBeUndefined();
});
