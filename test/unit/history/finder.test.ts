import { expect, it } from "vitest";
import { Places } from "../../../libs/history/files.ts";
import { Finder } from "../../../libs/history/finder.ts";
import { createMemoryStorage } from "../../fakes/memory-storage.ts";

const ROOT = "hdfs://target/base";
const [ONE, TWO, SPARE] = ["day=1", "day=2", "day=9"].map((partition) => `${ROOT}/t/${partition}`);
const places = new Places({ namespace: "skep" }, { name: "main" }, ROOT);
const KEPT = `${places.keptIn(ROOT, "x")}/t/day=1`;
const move = (from, to) => ({ kind: "move", from, to });
const drop = { kind: "removal", id: "x", root: ROOT, directories: [ONE], isWhole: true, bytes: 3 };

it.each([
  ["it is dropped, and the other is renamed to it", [drop, move(TWO, ONE)], KEPT],
  ["the two swap names", [move(ONE, SPARE), move(TWO, ONE), move(SPARE, TWO)], TWO],
])("tells a partition's file from another's of the same name, length and time, after %s", async (_, later, place) => {
  const storage = createMemoryStorage({ now: () => 0 });
  const file = { path: "000000_0", length: 3, modifiedAt: 1_000 };
  for (const directory of [ONE, place]) await storage.write(`${directory}/${file.path}`, Buffer.from("row"), file);
  const entries = later.map((entry, index) => ({ ...entry, name: "a.t", era: 0, at: 0, order: String(index + 1) }));
  const listing = { kind: "files", partition: "day=1", directory: ONE, files: [] };
  const found = await new Finder(storage, places, entries).find(listing, [file], "0");
  expect(found.get(file.path)?.uri).toBe(`${place}/${file.path}`);
});
