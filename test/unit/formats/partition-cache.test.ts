import { describe, expect, it } from "vitest";
import type { EventBody } from "../../../libs/catalog/event.ts";
import { PartitionCache } from "../../../libs/formats/partition-cache.ts";
import { History } from "../../../services/dump-writer/history.ts";
import { parametersOf, partitionedTable, samplePartition } from "../model/samples.ts";

const table = partitionedTable();
const partitionsOf = (days: string[], parameters: Record<string, string> = {}) =>
  days.map((day) => samplePartition(day, { parameters: parametersOf(parameters) }));
const added = (days: string[], to = table): EventBody => ({
  kind: "AddPartitions",
  table: to,
  partitions: partitionsOf(days),
});
const altered = (days: string[], parameters: Record<string, string> = { numRows: "1" }, changes = {}): EventBody => ({
  kind: "AlterPartitions",
  table,
  before: null,
  partitions: partitionsOf(days, parameters),
  truncate: false,
  writeId: 0n,
  ...changes,
});
const dropped: EventBody = { kind: "DropPartitions", table, partitionNames: ["day=1"] };
const listedFor = (cache: PartitionCache, body: EventBody): string[] => [...cache.follow(body).keys()];

function cacheAfter(events: EventBody[], capacity?: number): PartitionCache {
  const cache = new PartitionCache(capacity);
  for (const event of events) cache.follow(event);
  return cache;
}

describe("an alter without an earlier state", () => {
  it("lists only unknown partitions for a change of statistics", () => {
    expect(listedFor(cacheAfter([added(["1"])]), altered(["1", "2"]))).toEqual(["day=2"]);
  });

  it.each([
    ["another size", altered(["1"], { totalSize: "9" })],
    ["only another time", altered(["1"], { transient_lastDdlTime: "9" })],
    ["a truncation", altered(["1"], undefined, { truncate: true })],
  ])("lists for %s", (_, event) => {
    expect(listedFor(cacheAfter([added(["1"])]), event)).toEqual(["day=1"]);
  });

  it("is judged by the alter before it", () => {
    expect(listedFor(cacheAfter([added(["1"]), altered(["1"])]), altered(["1"]))).toEqual(["day=1"]);
  });

  it.each<[EventBody, string[]]>([
    [dropped, ["day=1"]],
    [{ kind: "DropTable", table }, ["day=1", "day=2"]],
    [{ kind: "DropDatabase", name: "shop" }, ["day=1", "day=2"]],
    [{ kind: "Expired" }, ["day=1", "day=2"]],
    [{ kind: "DropDatabase", name: "other" }, []],
  ])("lists only what $kind has replaced", (event, listed) => {
    expect(listedFor(cacheAfter([added(["1", "2"]), event]), altered(["1", "2"]))).toEqual(listed);
  });

  it("lists during a sweep, and no longer once that has failed", async () => {
    const cache = cacheAfter([added(["1", "2"])]);
    const sweep = cache.bypassedDuring(async () => {
      expect(listedFor(cache, altered(["1"]))).toEqual(["day=1"]);
      throw new Error("The sweep failed.");
    });
    await expect(sweep).rejects.toThrow("The sweep failed.");
    expect(listedFor(cache, altered(["2"]))).toEqual([]);
  });
});

describe("a full cache", () => {
  it("gives up the table that was used longest ago", () => {
    const [second, third] = ["second", "third"].map((tableName) => partitionedTable({ tableName }));
    const cache = cacheAfter([added(["1"]), added(["1"], second), added(["1"]), added(["1"], third)], 2);
    expect(listedFor(cache, altered(["1"]))).toEqual([]);
    expect(listedFor(cache, altered(["1"], undefined, { table: second }))).toEqual(["day=1"]);
  });

  it("keeps as much as fits of one table, and reuses a dropped partition's room", () => {
    const cache = cacheAfter([added(["1", "2", "3"]), dropped, added(["4"])], 2);
    expect(listedFor(cache, altered(["2", "3", "4"]))).toEqual(["day=3"]);
  });
});

it.each<[EventBody, string[]]>([
  [{ kind: "Ignored", type: "OPEN_TXN" }, []],
  [dropped, ["day=1"]],
  [altered(["2"]), ["day=2"]],
  [{ kind: "DropTable", table }, ["day=1", "day=2"]],
])("learns from a reading only what a later $kind has not touched", (body, listed) => {
  const [cache, history] = [new PartitionCache(), new History({} as never, 5n)];
  history.record([{ id: 6n, time: 0, body }]);
  cache.learn(history, 5n, table, partitionsOf(["1", "2"]));
  expect(listedFor(cache, altered(["1", "2"]))).toEqual(listed);
});
