import { expect, it, vi } from "vitest";
import { deltaDirectory, externalTable, insertOnlyTable, partition } from "../../support/catalog.ts";
import { deploy, nameOf } from "./deployment.ts";

const SWEEP_MS = 60_000;
const DAYS = Array.from({ length: 100 }, (_, index) => String(index));

/** A transactional table whose every listing on the source takes `listingMs`, and an external one after it. */
async function setUp(listingMs: number) {
  const deployed = await deploy({}, { sweepEvery: `${SWEEP_MS}ms` });
  const { needs, storage, views, writer, finish, pass, wait } = deployed;
  const { clock, source } = needs;
  const name = nameOf("busy");
  await source.createTable(insertOnlyTable(name, { partitionedBy: ["day"] }));
  const table = await source.table(name);
  await source.addPartitions(
    name,
    DAYS.map((day) => partition(table, [day])),
  );
  await storage.write("hdfs://source/quiet/first", Buffer.from("first"));
  await source.createTable(externalTable(nameOf("quiet"), { location: "hdfs://source/quiet" }));
  await finish(wait());

  const listed: { what: string; at: number }[] = [];
  vi.spyOn(views.dumpWriter, "list").mockImplementation(async (uri, ...rest) => {
    const what = /(quiet|day=\d+)$/.exec(uri)?.[1];
    if (what) listed.push({ what, at: clock.elapsed() });
    if (what?.startsWith("day")) await clock.sleep(listingMs);
    return storage.list(uri, ...rest);
  });
  async function commitFor(milliseconds: number) {
    for (const end = clock.elapsed() + milliseconds; clock.elapsed() < end; await pass(2_000)) {
      const transaction = await writer.openTransaction();
      const writeId = await writer.allocateWriteId(transaction, name);
      const directory = deltaDirectory(writeId);
      const uri = `${table.sd.location}/day=0/${directory}/file`;
      await storage.write(uri, Buffer.from("rows"));
      await writer.recordWrite(transaction, writeId, name, ["0"], [{ uri, directory }]);
      await writer.commit(transaction);
    }
  }
  const timesOf = (what: string) => listed.filter((one) => one.what === what).map(({ at }) => at);
  /** How many partitions were listed together, for each time at which some were. */
  const bursts = () => {
    const counts = new Map<number, number>();
    for (const { what, at } of listed) if (what !== "quiet") counts.set(at, (counts.get(at) ?? 0) + 1);
    return [...counts.values()];
  };
  return { ...deployed, commitFor, timesOf, bursts };
}

it("an idle policy is swept at once", async () => {
  const { pass, bursts } = await setUp(0);
  await pass(1.2 * SWEEP_MS);
  expect(bursts()).toEqual([100]);
});

it("a busy one has its transactional tables checked in steps: between two sweeps, and after the other tables", async () => {
  const { commitFor, bursts, timesOf } = await setUp(0);
  await commitFor(0.8 * SWEEP_MS);
  expect(bursts()).toEqual([20, 20, 20, 20, 20]);
  expect(timesOf("quiet")).toEqual([]);
  await commitFor(0.4 * SWEEP_MS);
  expect(bursts()).toEqual(Array(10).fill(20));
  expect(timesOf("quiet")[0]).toBeLessThanOrEqual(timesOf("day=0")[1]);
});

// At 2 s for a listing, the steps run out of time. Permissions are matched with each check.
it.each([
  [500, 0],
  [500, 0.95],
  [2_000, 0.6],
])("no directory waits longer than in an idle policy (%i ms for a listing, busy from %f)", async (listingMs, share) => {
  const gapsOf = (times: number[]) => times.map((time, index) => time - (times[index - 1] ?? 0));
  async function longestGap(isBusy: boolean) {
    const { needs, commitFor, pass, timesOf } = await setUp(listingMs);
    const sweptAt = needs.clock.elapsed();
    await pass(share * SWEEP_MS);
    await (isBusy ? commitFor : pass)((3 - share) * SWEEP_MS);
    const times = ["day=1", "day=99", "quiet"].map((day) => timesOf(day).map((time) => time - sweptAt));
    for (const some of times) expect(some.length).toBeGreaterThan(1);
    return Math.max(...times.flatMap(gapsOf));
  }
  expect(await longestGap(true)).toBeLessThan((await longestGap(false)) + 1_000);
});

it("a short burst of events brings no check between two sweeps", async () => {
  const { commitFor, pass, bursts } = await setUp(0);
  await pass(0.6 * SWEEP_MS);
  await commitFor(1);
  await pass(0.3 * SWEEP_MS);
  expect(bursts()).toEqual([]);
});

it("the check waits while the applier works through a backlog, but not for one that stands still", async () => {
  async function checkedAfter(commitMs: number) {
    const { needs, commitFor, timesOf, pass } = await setUp(0);
    const { clock, target } = needs;
    const { commitReplay } = target;
    vi.spyOn(target, "commitReplay").mockImplementation((...call) =>
      clock.sleep(commitMs).then(() => commitReplay(...call)),
    );
    await pass(0.8 * SWEEP_MS);
    await commitFor(10_000);
    await pass(SWEEP_MS);
    return timesOf("day=99")[0] - timesOf("quiet")[0];
  }
  // Five commits of 7 s each, of which the first 12 s were before the sweep.
  expect(await checkedAfter(7_000)).toBeGreaterThan(20_000);
  expect(await checkedAfter(SWEEP_MS)).toBeLessThan(11_000);
});

it("the steps do not put off the next look at a table that changes without events", async () => {
  const { commitFor, timesOf } = await setUp(500);
  await commitFor(2.2 * SWEEP_MS);
  const [first, second] = timesOf("quiet");
  expect(timesOf("day=99")[1] - first).toBeGreaterThan(10_000);
  expect(second - first).toBeLessThan(SWEEP_MS + 2_000);
});

it("a command that waits ends the rests", async () => {
  const { needs, commitFor, finish, timesOf, wait, stored } = await setUp(500);
  while (timesOf("day=0").length === 0) await commitFor(1);
  const askedAt = needs.clock.elapsed();
  await finish(wait());
  expect(timesOf("day=99")).toHaveLength(2);
  expect(timesOf("day=99")[0] - askedAt).toBeLessThan(8_000);
  expect(await stored.dirty.count()).toBe(0);
});

it("a step finds what has gone wrong on the replica", async () => {
  const { needs, commitFor } = await setUp(0);
  await needs.target.dropPartitions(nameOf("busy"), ["day=99"]);
  await commitFor(1.3 * SWEEP_MS);
  expect(await needs.target.partitionNames(nameOf("busy"))).toHaveLength(100);
});

it.each([{ sweepEvery: "2s" }, { schedule: "2s" }])(
  "sweeps do not pile up before an applier that is slower than they (%o)",
  async (policy) => {
    const { needs, stored, finish, pass, wait } = await deploy({}, policy);
    const { clock, source, target } = needs;
    await source.createTable(insertOnlyTable(nameOf("slow"), { partitionedBy: ["day"] }));
    await source.addPartitions(nameOf("slow"), [partition(await source.table(nameOf("slow")), ["1"])]);
    await finish(wait());
    const { partitionNames } = target;
    const compare = vi
      .spyOn(target, "partitionNames")
      .mockImplementation((...call) => clock.sleep(6_000).then(() => partitionNames(...call)));
    await pass(SWEEP_MS);
    expect(compare.mock.calls.length).toBeGreaterThan(5);
    const [dumped, loaded] = [await stored.dumpCursor.get(), await stored.loadCursor.get()];
    expect(dumped.sequence - loaded.sequence).toBeLessThan(6);
  },
);
