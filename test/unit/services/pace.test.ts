import { expect, test } from "vitest";
import { Pace } from "../../../services/tailer/pace.ts";

const delaysAfter = (pace: Pace, events: number, polls: number) =>
  Array.from({ length: polls }, () => pace.delayAfter(events));

test("a steady flow is read in larger pages", () => {
  expect(delaysAfter(new Pace(100), 5, 5)).toEqual([25, 25, 25, 100, 100]);
});

test("polls stay quick for three seconds after an event, and are slow from then until the next", () => {
  const pace = new Pace(100);
  expect(delaysAfter(pace, 0, 122)).toEqual([...Array(120).fill(25), 250, 250]);
  expect([pace.delayAfter(1), ...delaysAfter(pace, 0, 9)]).toEqual([...Array(8).fill(4), 25, 25]);
});

test("a steady flow after a quiet time gets the follow-up polls once", () => {
  const pace = new Pace(100);
  delaysAfter(pace, 0, 8);
  expect(delaysAfter(pace, 5, 13)).toEqual([...Array(8).fill(4), 25, 25, 25, 100, 100]);
});

test("events with short gaps between them get no follow-up polls", () => {
  const pace = new Pace(100);
  const delays = [1, 2, 3].flatMap(() => [...delaysAfter(pace, 0, 7), pace.delayAfter(1)]);
  expect(new Set(delays)).toEqual(new Set([25]));
});
