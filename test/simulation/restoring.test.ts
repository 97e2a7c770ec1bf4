import { expect, test } from "vitest";
import { nothingSeen, simulateRestoring } from "./restoring.ts";

const SEEDS = 150;

test(`in ${SEEDS} histories a restore gives a state that the source had, never a later one, and the history expires`, async () => {
  const seen = nothingSeen();
  for (let seed = 1; seed <= SEEDS; seed++) expect(await simulateRestoring(seed, seen)).toBeUndefined();
  expect(seen.exact).toBeGreaterThan(SEEDS * 2);
  for (const kind of ["databases", "killed", "expired"] as const) expect(seen[kind]).toBeGreaterThan(SEEDS / 20);
});
