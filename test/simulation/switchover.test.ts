import { expect, test } from "vitest";
import { simulateSwitchovers } from "./switchover/simulate.ts";

const SEEDS = 40;

test(`failing over and back loses no row unnoticed, for ${SEEDS} seeds`, async () => {
  for (let seed = 1; seed <= SEEDS; seed++) expect(await simulateSwitchovers(seed), `Seed ${seed}`).toBeUndefined();
});
