import { afterEach, describe, expect, it, vi } from "vitest";
import { count, formatBytes, formatDuration } from "../../../../libs/support/amounts.ts";
import { print, printable, printJson } from "../../../../services/cli/output.ts";
import { describeProgress, type Tally } from "../../../../services/cli/progress.ts";

afterEach(() => vi.restoreAllMocks());

function printedBy(action: () => void): string {
  const write = vi.spyOn(process.stdout, "write").mockReturnValue(true);
  action();
  return write.mock.calls.map(([text]) => text).join("");
}

describe("output", () => {
  it.each([
    ["\x1b[31mred", "\\u001b[31mred"],
    ["over\rwritten\b", "over\\u000dwritten\\u0008"],
    ["\0\x7f\x9b", "\\u0000\\u007f\\u009b"],
  ])("spells out the control characters in %j", (text, expected) => {
    expect(printable(text)).toBe(expected);
  });

  it("leaves lines, tabs and the letters of any script alone", () => {
    expect(printable("größe\t注文\n🐝 \\")).toBe("größe\t注文\n🐝 \\");
  });

  it("prints each line in its printable form", () => {
    expect(printedBy(() => print("one", "two\x07"))).toBe("one\ntwo\\u0007\n");
  });

  it("prints JSON that keeps a 64-bit id and a control character", () => {
    const text = printedBy(() => printJson({ id: 2n ** 53n + 1n, name: "a\x9b" }));
    expect(text).not.toContain("\x9b");
    expect(JSON.parse(text)).toEqual({ id: "9007199254740993", name: "a\x9b" });
  });

  it("counts in the singular only for one", () => {
    expect([0, 1, 1n, 1234].map((number) => count(number, "row"))).toEqual(["0 rows", "1 row", "1 row", "1,234 rows"]);
  });

  it.each([
    [0, "0 B"],
    [999, "999 B"],
    [1_000, "1.0 kB"],
    [1_260_000, "1.3 MB"],
    [1e15, "1.0 PB"],
    [2e18, "2000.0 PB"],
  ])("writes %d bytes as %s", (bytes, expected) => {
    expect(formatBytes(bytes)).toBe(expected);
  });

  it.each([
    [340, "0.3 s"],
    [2_000, "2 s"],
    [61_400, "61 s"],
    [120_000, "2 min"],
    [9_000_000, "2.5 h"],
  ])("writes %d ms as %s", (milliseconds, expected) => {
    expect(formatDuration(milliseconds)).toBe(expected);
  });
});

describe("progress after ten seconds", () => {
  const NOTHING: Tally = { tablesDone: 0, tablesLeft: 0, bytesDone: 0, bytesLeft: 0, eventsLeft: 0 };

  it.each<[string, Partial<Tally>, string]>([
    ["has no estimate before anything is done", { tablesLeft: 1, bytesLeft: 500 }, "0 of 1 table, 0 B of 500 B"],
    [
      "goes by the tables if they are slower",
      { tablesDone: 1, tablesLeft: 3, bytesDone: 1e6, bytesLeft: 1e6 },
      "1 of 4 tables, 1.0 MB of 2.0 MB, about 30 s left",
    ],
    [
      "goes by the bytes if they are slower",
      { tablesDone: 3, tablesLeft: 1, bytesDone: 1e6, bytesLeft: 18e6 },
      "3 of 4 tables, 1.0 MB of 19.0 MB, about 3 min left",
    ],
    [
      "shows the events that wait, and no time once the copying is done",
      { tablesDone: 2, bytesDone: 10, eventsLeft: 1200 },
      "2 of 2 tables, 10 B of 10 B, 1,200 events to apply",
    ],
  ])("%s", (_, tally, expected) => {
    expect(describeProgress({ ...NOTHING, ...tally }, 10_000)).toBe(expected);
  });
});
