// The tables in the manual that come from the code. `npm run docs` rewrites them, and a test checks that it was run.

import { readdirSync } from "node:fs";
import { cpuTable, headlineTable, timesTable } from "../bench/support/report.ts";
import { savedResults } from "../bench/support/results.ts";
import { GLUE_KEYS } from "../libs/config/glue-settings.ts";
import { KAFKA_KEYS, MSK_KEYS, OAUTH_KEYS } from "../libs/config/kafka-config.ts";
import type { Description } from "../libs/config/keys.ts";
import * as policyKeys from "../libs/config/policy-keys.ts";
import { REDIS_KEYS } from "../libs/config/redis-config.ts";
import * as schema from "../libs/config/schema.ts";
import { TLS_KEYS } from "../libs/config/security-config.ts";
import * as storageKeys from "../libs/config/storage-keys.ts";
import { CODES } from "../libs/support/errors/codes.ts";

const SECTION = /(<!-- generated: (\w+) -->\n)[\s\S]*?(<!-- end -->)/g;

function tableOf(heads: string[], rows: string[][]): string {
  const line = (cells: string[]): string => `| ${cells.map((cell) => cell.replaceAll("|", "\\|")).join(" | ")} |`;
  return [heads, heads.map(() => "---"), ...rows].map(line).join("\n");
}

const KEY_TABLES = Object.fromEntries(
  Object.entries({
    ...schema,
    ...policyKeys,
    ...storageKeys,
    GLUE_KEYS,
    KAFKA_KEYS,
    MSK_KEYS,
    OAUTH_KEYS,
    REDIS_KEYS,
    TLS_KEYS,
  }).map(([name, keys]) => [
    name,
    tableOf(
      ["Key", "Default", "Meaning"],
      Object.entries<Description>(keys).map(([key, description]) => [`\`${key}\``, ...description]),
    ),
  ]),
);

export const PAGES = [
  "README.md",
  ...readdirSync("docs", { recursive: true, encoding: "utf8" }).flatMap((name) =>
    name.endsWith(".md") ? `docs/${name}` : [],
  ),
];

export const MEASURED = Object.values(savedResults()).flat();

export const TABLES: Record<string, string> = {
  ...KEY_TABLES,
  HEADLINE: tableOf(...headlineTable(savedResults().hive ?? [])),
  TIMES: tableOf(...timesTable(MEASURED)),
  CPU: tableOf(...cpuTable(MEASURED)),
  CODES: tableOf(
    ["Code", "Meaning", "Remedy"],
    Object.values(CODES).map(({ code, meaning, remedy }) => [String(code), meaning, remedy]),
  ),
};

export function withGeneratedTables(page: string): string {
  return page.replace(SECTION, (_, start: string, name: string, end: string) => {
    if (TABLES[name] === undefined) throw new Error(`There is no generated table ${name}.`);
    return `${start}\n${TABLES[name]}\n\n${end}`;
  });
}
