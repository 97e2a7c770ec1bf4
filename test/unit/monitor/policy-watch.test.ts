import { describe, expect, it, vi } from "vitest";
import { readExpiry, readRetentionSeconds } from "../../../libs/monitor/expiry.ts";
import { PolicyWatch, SAMPLES_KEPT } from "../../../libs/monitor/policy-watch.ts";
import { SAMPLE_EVERY_MS } from "../../../libs/monitor/sample.ts";
import { judge } from "../../../libs/monitor/verdict.ts";
import { BOOTSTRAP_REASON, policyState } from "../../../libs/state/layout.ts";
import { cancellation } from "../../../libs/support/async/signals.ts";
import { UnavailableError } from "../../../libs/support/errors/errors.ts";
import { createMemoryHive } from "../../fakes/memory-metastore/memory-hive.ts";
import { createMemoryState } from "../../fakes/memory-state.ts";
import { createMemoryStorage } from "../../fakes/memory-storage.ts";
import { claimingVersion, database, externalTable } from "../../support/catalog.ts";
import { sampleConfig } from "../config/samples.ts";
import { deploy, nameOf } from "../services/deployment.ts";
import { simulatedTime } from "../support/async/simulated-time.ts";
import { metricsOf } from "./samples.ts";

const away = () => Promise.reject(new UnavailableError("It is unreachable.", "Start it."));
const keys = (count: number) => Array.from({ length: count }, (_, index) => `shop.t${`${index}`.padStart(4, "0")}`);
const dirty = (reason: string, failures = 0) => ({
  reason,
  failures,
  ticket: "",
  since: 0,
  retryAt: 0,
  intactThrough: null,
});

/** With no service running. */
function watchAlone(settings = {}) {
  const time = simulatedTime();
  const { clock } = time;
  const hive = createMemoryHive({
    clock,
    storage: createMemoryStorage(clock),
    root: "hdfs://a/w",
    identity: "a",
    settings,
  });
  const [state, source] = [createMemoryState(clock), { ...hive.metastore }];
  const watch = new PolicyWatch({ clock, state, source }, sampleConfig().policies[0]);
  return { ...time, hive, state, source, watch, stored: policyState(state, "main") };
}

describe("a watch", () => {
  it("reports a running policy, and leaves out what it cannot know while the source is unreachable", async () => {
    const { needs, policy, finish, pass } = await deploy({ orders: "hdfs://source/orders" });
    const source = { ...needs.source };
    const watch = new PolicyWatch({ ...needs, source }, policy);
    await pass(3_000);
    const well = await finish(watch.reading());
    expect(judge(well)).toMatchObject([{ level: "good", title: "Up to date" }]);
    expect(well.summary).toMatchObject({ tables: 1, lastCycle: { type: "bootstrap", state: "succeeded" } });
    expect(await metricsOf(well, well.readAt)).toMatch(/^skep_lag_seconds\S+ 0$/m);

    source.currentEventId = away;
    await pass(1_000);
    const blind = await finish(watch.reading());
    const metrics = await metricsOf(blind, blind.readAt);
    expect(judge(blind)[0]?.title).toBe("The source does not answer");
    expect(metrics).toMatch(/^skep_source_up\S+ 0$/m);
    expect(metrics).not.toMatch(/skep_(lag|overdue|unread)|skep_backlog_events\S+"tailer"/);
  });

  it("finds a policy on schedule while its events wait for the next cycle", async () => {
    const { needs, policy, finish, pass, insert } = await deploy(
      { orders: "hdfs://source/orders" },
      { schedule: "1h" },
    );
    await pass(10_000);
    await insert("orders", "later");
    await pass(90_000);
    const reading = await finish(new PolicyWatch(needs, policy).reading());
    expect(reading.summary).toMatchObject({ lag: { events: 1 }, overdueSeconds: 0 });
    expect(judge(reading)).toMatchObject([{ level: "good", title: "On schedule" }]);
  });

  it("gives the last reading while the state hangs, and none once it fails", async () => {
    const { watch, state, finish, pass, clock } = watchAlone();
    const first = await finish(watch.reading());
    await pass(2_000);
    state.count = () => clock.sleep(4_000).then(away);
    expect(await finish(watch.reading())).toBe(first);
    await pass(3_000);
    expect(judge(await finish(watch.reading()))[0]?.title).toBe("Skep's state cannot be read");
  });

  it("keeps an hour of samples, and seldom reads a long list", async () => {
    const { watch, state, stored, finish, pass, clock } = watchAlone();
    await state.commit(keys(1_500).map((key) => stored.dirty.set(key, dirty(BOOTSTRAP_REASON))));
    const { entries } = state;
    const readLong = vi.fn((key: string) => clock.sleep(2_000).then(() => entries(key)));
    state.entries = (key) => (key.endsWith(":dirty") ? readLong(key) : entries(key));
    const stop = cancellation();
    const sampling = watch.sample(stop.signal);
    await pass((SAMPLES_KEPT + 20) * SAMPLE_EVERY_MS);
    stop.abort();
    await finish(sampling);
    expect(watch.samples).toHaveLength(SAMPLES_KEPT);
    expect(readLong.mock.calls.length).toBeLessThan(15);
    const { summary } = await finish(watch.reading());
    expect(summary?.dirty).toMatchObject({ count: 1_500, bootstrapTables: 1_500, examples: { length: 3 } });
  });
});

it("only counts dirty names that are too many, and still shows none of them as replicated", async () => {
  const { needs, policy, state, stored, finish, pass } = await deploy({ orders: "hdfs://source/orders" });
  await pass(3_000);
  const [id, cycle] = [...(await stored.cycles.all())][0];
  const copy = createMemoryState(needs.clock);
  await copy.commit([
    stored.cycles.set(id, { ...cycle, state: "running" }),
    stored.dirty.set("shop.orders", dirty("Why.")),
  ]);
  const overlay = (key: string) => (/:(dirty|cycles)$/.test(key) ? copy : state);
  const entries = vi.fn((key: string) => overlay(key).entries(key));
  const count = async (key: string) => (key.endsWith(":dirty") ? 800_000 : state.count(key));
  const get = (key: string, field: string) => overlay(key).get(key, field);
  const watch = new PolicyWatch({ ...needs, state: { ...state, entries, count, get } }, policy);

  const reading = await finish(watch.reading());
  expect(reading.summary).toMatchObject({ phase: "bootstrap", dirty: { count: 800_000 } });
  expect(await metricsOf(reading, reading.readAt)).not.toMatch(/skep_(failing|oldest)/);
  const page = await finish(watch.tables.find({ text: "", state: null, page: 1 }));
  expect(page).toMatchObject({ unlisted: 800_000, rows: [{ name: "shop.orders", state: "dirty", reason: "Why." }] });
  expect(entries.mock.calls.filter(([key]) => key.endsWith(":dirty"))).toEqual([]);
});

describe("the search for tables", () => {
  it("gives each name once over its pages, the troubled first", async () => {
    const { watch, state, stored, finish } = watchAlone();
    const names = keys(60);
    await state.commit([
      ...names.toReversed().map((key) => stored.holdings.set(key, 7)),
      ...names.slice(30).map((key) => stored.dirty.set(key, dirty("A Quota is full.", key === names[59] ? 1 : 0))),
    ]);
    const find = (query: object) => finish(watch.tables.find({ text: "", state: null, page: 1, ...query }));
    const pages = [await find({}), await find({ page: 2 }), await find({ page: 99 })];
    const shown = pages.flatMap(({ rows }) => rows.map(({ name }) => name));
    expect(shown).toEqual([names[59], ...names.slice(30, 59), ...names.slice(0, 30)]);
    expect(await find({ text: "quota" })).toMatchObject({
      total: 30,
      counts: { failing: 1, dirty: 29, replicated: 0 },
    });
    expect(await find({ text: "T002", state: "replicated" })).toMatchObject({ total: 10, pages: 1 });
    expect(await find({ text: ".*" })).toMatchObject({ total: 0, rows: [] });
  });

  it("shows comments, and does without them while the source is unreachable", async () => {
    const { watch, state, stored, source, finish } = watchAlone();
    await source.createDatabase(database("shop"));
    await source.createTable(externalTable(nameOf("orders"), { parameters: { comment: "Sold." } }));
    await state.commit([stored.holdings.set("shop.orders", 7), stored.lastReplId.set("shop.orders", 2n)]);
    const find = () => finish(watch.tables.find({ text: "", state: null, page: 1 }));
    expect(await find()).toMatchObject({ hasComments: true, rows: [{ comment: "Sold.", bytes: 7, lastReplId: 2n }] });
    source.tables = away;
    expect(await find()).toMatchObject({ hasComments: false, rows: [{ comment: null, bytes: 7 }] });
  });
});

describe("the time until unread events expire", () => {
  it.each([
    [4, "false", "7200s", 7_200],
    [4, "false", "2", 2 * 86_400],
    [4, "false", "soon", null],
    [4, "true", "60", 3 * 86_400],
    [3, "false", "60", 60],
    [3, "true", "60", 60],
  ] as const)(
    "on Hive %d with change management %s and the setting %s starts from %s",
    async (hiveVersion, isOn, text, seconds) => {
      const { source } = watchAlone({
        "hive.repl.cm.enabled": isOn,
        "hive.metastore.event.db.listener.timetolive": text,
        "hive.repl.event.db.listener.timetolive": "3",
      });
      expect(await readRetentionSeconds({ ...source, ...claimingVersion(hiveVersion) })).toBe(seconds);
    },
  );

  it("falls as the first of them ages, and is over once that is gone", async () => {
    const { hive, source, clock, pass } = watchAlone();
    const tailed = await source.currentEventId();
    for (const name of ["one", "two"]) await source.createDatabase(database(name));
    await pass(40_000);
    const left = async (at: bigint) =>
      (await readExpiry(source, { source: tailed + 2n, tailed: at, dumped: at, loaded: at }, 100, clock.now()))
        ?.secondsLeft;
    expect([await left(tailed), await left(tailed + 2n)]).toEqual([60, 100]);
    await hive.expireLog(tailed + 1n);
    expect(await left(tailed)).toBe(0);
  });
});
