import { expect, it } from "vitest";
import { commandBefore } from "../../../../libs/history/words.ts";
import { parseTime } from "../../../../services/cli/arguments.ts";

const NOW = Date.parse("2030-03-01T12:00:00Z");

it.each([
  ["2h", "2030-03-01T10:00:00.000Z"],
  [" 2030-03-01T11:30:00.250Z ", "2030-03-01T11:30:00.250Z"],
  ["2030-03-01 12:30+01:00", "2030-03-01T11:30:00.000Z"],
  ["2030-03-01t06:00:00-0500", "2030-03-01T11:00:00.000Z"],
])("reads the time %s", (text, time) => {
  expect(new Date(parseTime("--at", text, NOW)).toISOString()).toBe(time);
});

it.each([
  ["2030-03-01T11:30", "which time zone"],
  ["2030-02-30T00:00Z", "is not a time"],
  ["03/01/2030", "is not a time"],
  ["2030-03-01T14:00Z", "in the future"],
])("refuses the time %s", (text, problem) => {
  expect(() => parseTime("--at", text, NOW)).toThrow(problem);
});

it("a command to copy keeps a name from Hive as one word", () => {
  expect(commandBefore("main", "shop.it's $(x)", { eventId: 7n, time: 0 })).toBe(
    "skep restore 'shop.it'\\''s $(x)' --policy main --before-event 7 --as 'rescue.it'\\''s $(x)'",
  );
  expect(commandBefore("main", "shop", { eventId: null, time: NOW })).toBe(
    "skep restore shop --policy main --at 2030-03-01T11:59:59.999Z --as shop_rescue",
  );
});
