import { expect, test } from "vitest";
import { simulateSwitchovers } from "./switchover/simulate.ts";

const SEEDS = 40;

test(`failing over and back loses no row unnoticed, for ${SEEDS} seeds`, async () => {
  for (let seed = 1; seed <= SEEDS; seed++) expect(await simulateSwitchovers(seed), `Seed ${seed}`).toBeUndefined();
});

test("a command that is killed as its copier starts comes to rest", async () => {
  expect(await simulateSwitchovers(346)).toBeUndefined();
});

test("a seed repeats exactly", async () => {
  const trace = async () => {
    const lines: string[] = [];
    await simulateSwitchovers(59, (line) => lines.push(line));
    return lines;
  };
  expect(await trace()).toEqual(await trace());
});
