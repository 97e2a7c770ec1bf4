import { readdirSync, readFileSync } from "node:fs";
import { extname } from "node:path";
import { SkepError, UsageError } from "../../support/errors/errors.ts";
import { RANGES, type Range } from "../lag-chart.ts";
import type { PolicyWatch } from "../policy-watch.ts";
import { TableTimelines, type TimelineNeeds } from "../table-timeline.ts";
import { TABLE_STATES, type TableQuery } from "../tables.ts";
import { judge } from "../verdict.ts";
import type { ProcessView } from "./process-routes.ts";
import type { Route, Routes } from "./server.ts";

const PAGE = new URL("page/", import.meta.url);
const LONGEST_SEARCH = 200;
const LONGEST_NAME = 1_200;
const TYPES: Record<string, string> = {
  ".html": "text/html",
  ".css": "text/css",
  ".js": "text/javascript",
  ".svg": "image/svg+xml",
};

/** A route for each file, so that no path from a request ever reaches the disk. */
function fileRoutes(): [string, Route][] {
  return readdirSync(PAGE).flatMap((file): [string, Route][] => {
    const type = TYPES[extname(file)];
    if (type === undefined) return [];
    const content = { status: 200, type: `${type}; charset=utf-8`, body: readFileSync(new URL(file, PAGE)) };
    const answer: Route["answer"] = async () => content;
    return [file === "index.html" ? ["/", { access: "shell", answer }] : [`/${file}`, { access: "open", answer }]];
  });
}

function json(read: (query: URLSearchParams) => Promise<object>): Route {
  return {
    access: "guarded",
    async answer(query) {
      const body = JSON.stringify(await read(query), (_, field) => (typeof field === "bigint" ? `${field}` : field));
      return { status: 200, type: "application/json", body };
    },
  };
}

function tableQueryOf(query: URLSearchParams): TableQuery {
  const [text, wanted, page] = [query.get("search") ?? "", query.get("state") || null, query.get("page") ?? "1"];
  const state = TABLE_STATES.find((one) => one === wanted) ?? null;
  if (text.length > LONGEST_SEARCH) {
    throw new UsageError("`search` is too long.", `Give ${LONGEST_SEARCH} characters at most.`);
  }
  if (state !== wanted) throw new UsageError("There is no such `state`.", `Give one of: ${TABLE_STATES.join(", ")}.`);
  if (!/^[1-9]\d{0,8}$/.test(page)) throw new UsageError("`page` is not a page's number.", "The first is 1.");
  return { text, state, page: Number(page) };
}

function rangeOf(query: URLSearchParams): Range {
  const range = query.get("range") || "1h";
  if (Object.hasOwn(RANGES, range)) return range as Range;
  throw new UsageError("There is no such `range`.", `Give one of: ${Object.keys(RANGES).join(", ")}.`);
}

function nameIn(query: URLSearchParams): string {
  const name = query.get("name") ?? "";
  if (name.length > 0 && name.length <= LONGEST_NAME) return name;
  throw new UsageError("`name` is empty or too long.", "Give a table's name on the source, as database.table.");
}

/** The page, and the JSON that it reads. The view has no watches until the process has started. */
export function pageRoutes(needs: TimelineNeeds, view: Pick<ProcessView, "watches">): Routes {
  const timelines = new WeakMap<PolicyWatch, TableTimelines>();
  function watches(): PolicyWatch[] {
    if (view.watches.length > 0) return view.watches;
    throw new SkepError("Skep is starting.", "It is checking its servers, and its log says what it waits for.");
  }
  function watchOf(query: URLSearchParams): PolicyWatch {
    const names = watches().map(({ policy }) => policy.name);
    const watch = watches()[names.indexOf(query.get("policy") ?? (names.length === 1 ? `${names[0]}` : ""))];
    if (watch) return watch;
    throw new UsageError("`policy` does not name a policy.", `Give one of: ${names.join(", ")}.`);
  }
  async function status(): Promise<object> {
    const readings = await Promise.all(watches().map((watch) => watch.reading()));
    const policies = readings.map((reading) => ({ ...reading, findings: judge(reading) }));
    return { namespace: needs.config.namespace, now: needs.clock.now(), policies };
  }
  async function table(query: URLSearchParams): Promise<object> {
    const [watch, name] = [watchOf(query), nameIn(query)];
    const timeline = timelines.get(watch) ?? new TableTimelines(needs, watch.policy);
    timelines.set(watch, timeline);
    // The history is on the target, and still tells while the state does not.
    const [row, changes] = await Promise.all([watch.tables.rowOf(name).catch(() => undefined), timeline.of(name)]);
    return { name, row, ...changes };
  }
  return new Map([
    ...fileRoutes(),
    ["/api/status", json(status)],
    ["/api/lag", json((query) => watchOf(query).chart.read(rangeOf(query)))],
    ["/api/history", json(async (query) => ({ cycles: await watchOf(query).history() }))],
    ["/api/removals", json((query) => watchOf(query).removals())],
    ["/api/tables", json((query) => watchOf(query).tables.find(tableQueryOf(query)))],
    ["/api/table", json(table)],
  ]);
}
