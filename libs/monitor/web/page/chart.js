import { badge, element, empty, shape } from "./dom.js";
import { capital, clockTime, dateTime, duration, toneOf } from "./format.js";

const [HEIGHT, LEFT, TOP, BOTTOM] = [216, 52, 10, 176];
const SHORTEST_SPAN_MS = 60_000;
/** Each halves into a round duration. */
const CEILINGS = [2, 4, 10, 20, 40, 60, 240, 600, 1_200, 3_600, 14_400, 43_200, 86_400];

const RANGES = { "1h": "1 hour", "24h": "24 hours", "7d": "7 days", "30d": "30 days" };

export const rangeButtons = (chosen) =>
  Object.entries(RANGES).map(([range, label]) =>
    element("button", { type: "button", "data-range": range, "aria-pressed": `${range === chosen}` }, label),
  );

/** Consecutive samples with the same key, and no gap between them. */
function runs(samples, gapMs, keyOf) {
  const all = [];
  for (const sample of samples) {
    const before = all.at(-1)?.at(-1);
    if (before && sample.at - before.at <= gapMs && keyOf(before) === keyOf(sample)) all.at(-1).push(sample);
    else all.push([sample]);
  }
  return all;
}

/** An unknown lag, or a time with no samples, is a gap in the line, never a zero. */
export function lagChart({ samples, gapMs, now: end }, width) {
  if (samples.length === 0) return empty("The first sample is on its way.");
  const start = Math.min(samples[0].at, end - SHORTEST_SPAN_MS);
  const timeOf = end - start > 12 * 3_600_000 ? dateTime : clockTime;
  const highest = Math.max(0, ...samples.map(({ lagSeconds }) => lagSeconds ?? 0));
  const ceiling = CEILINGS.find((one) => one >= highest) ?? Math.ceil(highest / 172_800) * 172_800;
  const x = (time) => Math.round(LEFT + ((time - start) / (end - start)) * (width - LEFT - 2));
  const y = (seconds) => Math.round(BOTTOM - (seconds / ceiling) * (BOTTOM - TOP));

  const grid = [0, ceiling / 2, ceiling].map((seconds) => [
    shape("line", { x1: LEFT, x2: width, y1: y(seconds), y2: y(seconds) }),
    shape("text", { x: LEFT - 8, y: y(seconds) + 4, "text-anchor": "end" }, duration(seconds)),
  ]);
  const times = Object.entries({ start, middle: (start + end) / 2, end }).map(([anchor, time]) =>
    shape("text", { x: x(time), y: HEIGHT - 4, "text-anchor": anchor }, timeOf(time)),
  );
  const curves = runs(samples, gapMs, ({ lagSeconds }) => lagSeconds === null)
    .filter(([first]) => first.lagSeconds !== null)
    .map((run) => {
      const points = run.map(({ at, lagSeconds }) => `${x(at)} ${y(lagSeconds)}`).join("L");
      return [
        shape("path", { class: "area", d: `M${x(run[0].at)} ${BOTTOM}L${points}V${BOTTOM}Z` }),
        shape("path", { class: "curve", d: `M${points}h0` }),
      ];
    });
  const phases = runs(samples, gapMs, ({ phase }) => phase).map((run) => ({
    at: run[0].at,
    lastAt: run.at(-1).at,
    name: run[0].phase ?? "unknown",
  }));
  const bands = phases.map(({ at, lastAt, name }, index) => {
    const next = phases[index + 1]?.at ?? end;
    const size = { width: x(next - lastAt > gapMs ? lastAt : next) - x(at) + 2, height: 7 };
    const title = shape("title", {}, `${capital(name)} from ${timeOf(at)}`);
    return shape("rect", { class: toneOf(name), x: x(at), y: BOTTOM + 10, ...size }, title);
  });

  const peak = samples.every(({ lagSeconds }) => lagSeconds === null) ? "unknown" : duration(highest);
  const label = `Highest lag since ${timeOf(samples[0].at)}: ${peak}`;
  const legend = [...new Set(phases.map(({ name }) => name))].map((name) => badge(toneOf(name), capital(name)));
  const frame = { viewBox: `0 0 ${width} ${HEIGHT}`, role: "img", "aria-label": label };
  return [shape("svg", frame, grid, times, curves, bands), element("div", { class: "row legend" }, legend, label)];
}
