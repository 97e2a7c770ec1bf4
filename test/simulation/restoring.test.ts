import { expect, test } from "vitest";
import { nothingSeen, simulateRestoring } from "./restoring.ts";

const SEEDS = 150;

test(`in ${SEEDS} histories a restore gives a state that the source had, never a later one, and the history expires`, async () => {
  const seen = nothingSeen();
  for (let seed = 1; seed <= SEEDS; seed++) expect(await simulateRestoring(seed, seen)).toBeUndefined();
  expect(seen.exact).toBeGreaterThan(SEEDS * 2);
  for (const kind of ["databases", "killed", "expired"] as const) expect(seen[kind]).toBeGreaterThan(SEEDS / 20);
});

// They stand for these histories only while `historyOf` stays as it is.
test.each([
  [1994, "a partition is dropped before the files of an insert into it are listed"],
  [6820, "a write of a filing that failed arrives after the next filing"],
  [8811, "a new bootstrap begins while a name with no replica is dirty"],
  [9441, "the stream removes a directory above the one that is being restored"],
])("a restore is right for seed %i, where %s", async (seed) => {
  expect(await simulateRestoring(seed, nothingSeen())).toBeUndefined();
});
