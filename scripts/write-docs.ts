import { readFileSync, writeFileSync } from "node:fs";
import { plot } from "../bench/support/plot.ts";
import { MEASURED, PAGES, withGeneratedTables } from "./generated-docs.ts";

for (const page of PAGES) writeFileSync(page, withGeneratedTables(readFileSync(page, "utf8")));
writeFileSync("docs/benchmark.svg", plot(MEASURED));
