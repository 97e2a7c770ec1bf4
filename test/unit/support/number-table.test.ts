import { expect, it } from "vitest";
import { NumberTable } from "../../../libs/support/number-table.ts";
import { Random } from "../../support/random.ts";

it("holds what a Map does, through collisions and growth", () => {
  const [random, table, map] = [new Random(1), new NumberTable(), new Map<number, number>()];
  const keys = Array.from({ length: 3_000 }, () => 1 + random.below(2 ** 24) * 2 ** 24 + random.below(5_000));
  for (let step = 0; step < 6_000; step++) {
    const [key, value] = [random.pick(keys), random.below(3) * (2 ** 51 + step)];
    table.set(key, value);
    map.set(key, value);
  }
  expect(table.size).toBe(map.size);
  expect(keys.map((key) => [table.has(key), table.get(key)])).toEqual(
    keys.map((key) => [map.has(key), map.get(key) ?? 0]),
  );
});
