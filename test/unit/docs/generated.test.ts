import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { plot } from "../../../bench/support/plot.ts";
import { MEASURED, PAGES, TABLES, withGeneratedTables } from "../../../scripts/generated-docs.ts";

const pages = PAGES.map((page) => readFileSync(page, "utf8"));

/** The formatter pads the cells. */
const unpadded = (page: string) => page.replace(/ +/g, " ").replace(/-{3,}/g, "---");

test("the manual's generated tables are those of the code: run `npm run docs`", () => {
  for (const page of pages) expect(unpadded(page)).toBe(unpadded(withGeneratedTables(page)));
});

test.each(Object.keys(TABLES))("the manual has the table %s", (name) => {
  expect(pages.join("")).toContain(`<!-- generated: ${name} -->`);
});

test("the README's plot is of the saved results: run `npm run docs`", () => {
  expect(readFileSync("docs/benchmark.svg", "utf8")).toBe(plot(MEASURED));
});
