import { expect, it } from "vitest";
import { MarkCache, Marks } from "../../../libs/history/marks.ts";

function cacheInTime() {
  const time = { now: 0 };
  return { time, cache: new MarkCache({ elapsed: () => time.now } as never) };
}

it("gives back the marks of a name that was not used for a while", () => {
  const { time, cache } = cacheInTime();
  const marks = Object.assign(new Marks(), { isLevel: false });
  // Half of a surrogate pair is a hash like any other.
  marks.set("files day=é", { digest: "abc", files: "\ud800\u0000", lacksChecksums: true });
  marks.set("problem", { digest: undefined });
  cache.set("shop.orders", marks);
  cache.set("shop.gone", new Marks(false));
  time.now += 60_000;
  cache.trim();
  expect(cache.ended()).toEqual(["shop.gone"]);
  const again = cache.get("shop.orders");
  expect(again).not.toBe(marks);
  expect([again?.exists, again?.isLevel, [...(again ?? [])]]).toEqual([true, false, [...marks]]);
  cache.forget("shop.gone");
  expect(cache.get("shop.gone")).toBeUndefined();
});

it("lets the least recently used go past its limit", () => {
  const { time, cache } = cacheInTime();
  for (const name of ["first", "second", "third"]) {
    cache.set(name, new Marks().set("files ", { digest: "", files: "x".repeat(25_000_000) }));
    time.now += 60_000;
  }
  cache.trim();
  expect(["first", "second", "third"].map((name) => cache.get(name)?.size)).toEqual([undefined, 1, 1]);
});
