import { expect, it } from "vitest";
import { LagChart } from "../../../libs/monitor/lag-chart.ts";
import { LagLog } from "../../../libs/monitor/lag-log.ts";
import { type Sample, Sampler } from "../../../libs/monitor/sample.ts";
import { censusOf } from "../../../libs/monitor/summary.ts";
import { htmlOf } from "../../../libs/report/html.ts";
import { NO_SAMPLES, outagesIn, rpoOf, stretchesOf } from "../../../libs/report/lag.ts";
import { EVIDENCE_KEPT_MS, expireEvidence, HOUR_MS } from "../../../libs/state/evidence.ts";
import { createMemoryState } from "../../fakes/memory-state.ts";
import { EARLIER, reading } from "../monitor/samples.ts";
import { simulatedTime } from "../support/async/simulated-time.ts";

/** One every 5 seconds. */
const series = (fromSecond: number, lags: (number | null)[], more: Partial<Sample> = {}): Sample[] =>
  lags.map((lagSeconds, index) => ({ at: (fromSecond + 5 * index) * 1000, phase: "incremental", lagSeconds, ...more }));
const zeros = (count: number) => Array(count).fill(0);

function judged(samples: Sample[], fromSecond: number, toSecond: number) {
  const period = { from: fromSecond * 1000, to: toSecond * 1000 };
  const stretches = stretchesOf(samples, period);
  return { ...rpoOf(samples, stretches, period), outages: outagesIn(stretches) };
}

it("percentiles are of time, so a second process's samples do not tilt them", () => {
  const own = series(0, [...zeros(197), 4, 9, 30]);
  const doubled = [...own, ...series(986, [4, 9, 30])].sort((one, other) => one.at - other.at);
  const expected = {
    medianSeconds: 0,
    p99Seconds: 4,
    worstSeconds: 30,
    knownSeconds: 1000,
    unknownSeconds: 0,
    outages: [],
  };
  expect(judged(own, 0, 1000)).toMatchObject(expected);
  expect(judged(doubled, 0, 1000)).toMatchObject(expected);
});

it("a time with no samples is an outage, whose lag is worked out from the next sample, and is never taken for zero", () => {
  const samples = [...series(0, zeros(20)), ...series(1000, [600, ...zeros(19)])];
  expect(judged(samples, 0, 1100)).toMatchObject({
    worstSeconds: 600,
    medianSeconds: 205,
    unknownSeconds: 305,
    outages: [{ seconds: 900, causes: [NO_SAMPLES], to: new Date(1_000_000).toISOString() }],
  });
  expect(judged(samples, 500, 700)).toMatchObject({ worstSeconds: 300, outages: [{ seconds: 200, to: null }] });
});

it("causes that follow each other are one outage, and there is none before the first sample or after a failover", () => {
  const samples = [
    ...series(100, [0]),
    ...series(105, [null, null], { outage: "The source does not answer" }),
    ...series(115, [0], { outage: "Paused" }),
    ...series(120, [null], { phase: "failed-over" }),
  ];
  expect(judged(samples, 0, 500).outages).toMatchObject([
    { seconds: 15, causes: ["The source does not answer", "Paused"] },
  ]);
  expect(judged([], 0, 500)).toMatchObject({ medianSeconds: null, worstSeconds: null, unknownSeconds: 500 });
});

it("the worst tables are those that were dirty longest", () => {
  const dirty = {
    name: "shop.orders",
    reason: "",
    code: null,
    since: EARLIER,
    afterEventId: 1n,
    failures: 1,
    waiting: null,
  };
  const sample = new Sampler().of(reading({ dirty: censusOf([dirty]) }));
  const { worstTables } = judged([sample], sample.at / 1000, sample.at / 1000 + 5);
  expect(worstTables).toMatchObject([{ name: "shop.orders", seconds: 1800 }]);
});

it("samples outlast their process and an outage of the state, for 30 days", async () => {
  const { clock, pass, finish } = simulatedTime();
  const state = createMemoryState(clock);
  const failing = { ...state };
  const log = new LagLog({ clock, state: failing }, "main");
  for (let count = 0; count < 100; count++) {
    failing.commit = count > 20 && count < 80 ? () => Promise.reject(new Error("Away.")) : state.commit;
    log.add({ at: clock.now(), phase: "incremental", lagSeconds: count });
    await pass(5_000);
  }
  const later = new LagLog({ clock, state }, "main");
  const stored = async () => (await later.around(0, Infinity)).map(({ lagSeconds }) => lagSeconds);
  expect(await stored()).toEqual([...Array(100).keys()]);
  expect((await finish(new LagChart(clock, later, []).read("30d"))).samples.at(-1)?.lagSeconds).toBe(99);
  await expireEvidence(state, "main", clock.now() + EVIDENCE_KEPT_MS - HOUR_MS);
  expect(await stored()).toHaveLength(100);
  await expireEvidence(state, "main", clock.now() + EVIDENCE_KEPT_MS + 2 * HOUR_MS);
  expect(await stored()).toEqual([]);
});

it("names and errors stay text in the HTML file", () => {
  const name = `<script>"&'`;
  const { outages, ...rpo } = judged(series(0, [3], { outage: name, behind: [[name, 3]] }), 0, 5);
  const removal = {
    name,
    at: EARLIER,
    eventId: null,
    text: name,
    command: null,
    action: "dropped",
    partitions: [],
    partitionCount: 0,
  };
  const verification = {
    startedAt: EARLIER,
    endedAt: EARLIER,
    checksums: false,
    passed: [name],
    others: [{ name, verdict: "drift" }],
    error: name,
  };
  const policy = {
    name,
    firstSampleAt: null,
    rpo,
    lag: [],
    outages,
    removals: [removal],
    unlistedRemovals: 0,
    verifications: [verification],
  };
  const html = htmlOf({ namespace: name, from: new Date(0).toISOString(), to: EARLIER, policies: [policy] });
  expect(html).not.toContain("<script");
  expect(html.split("&#60;script&#62;&#34;&#38;&#39;").length - 1).toBe(10);
});
