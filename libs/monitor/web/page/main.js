import { addressOf, readAddress } from "./address.js";
import { ask, hasToken, keepToken, Refused, takeTokenFromAddress } from "./api.js";
import { removalList, tableView } from "./changes.js";
import { lagChart, rangeButtons } from "./chart.js";
import { copy } from "./command.js";
import { byId, element, empty, prose, show } from "./dom.js";
import { clockTime, duration } from "./format.js";
import { cycleList, stateFilters, tableList } from "./lists.js";
import { bootstrapProgress, checks, figures, pipeline, transfers } from "./overview.js";
import { verdictCard } from "./verdicts.js";

const STATUS_EVERY_MS = 2_000;
const LISTS_EVERY_MS = 5_000;
const STALE_AFTER_MS = 15_000;
const TYPING_PAUSE_MS = 200;
const LEVELS = ["bad", "warning", "busy", "good"];

/** What the address says. */
let view = readAddress();
/** The policy whose details are shown. */
let chosen = "";
/** The lists that show all their rows. */
const unfolded = new Set();
/** The last status, when it came, and why no later one has. */
const last = { status: null, at: 0, failure: null };

const gravestFirst = (policies) =>
  policies.toSorted((one, other) => LEVELS.indexOf(one.findings[0].level) - LEVELS.indexOf(other.findings[0].level));

function draw() {
  const { status, at, failure } = last;
  // The server's clock and the browser's may differ, so each is compared only with itself.
  const readAt = status ? at - status.now + Math.min(...status.policies.map((policy) => policy.readAt)) : Date.now();
  const ageMs = Date.now() - readAt;
  const isStale = failure !== null || ageMs > STALE_AFTER_MS;
  document.body.classList.toggle("stale", isStale);
  byId("stale").hidden = !isStale;
  const since = status && isStale && ` What you see is stale: it was read at ${clockTime(readAt)}.`;
  show(byId("stale"), isStale && prose(failure ?? "No new reading has come."), since);
  if (!status) return;

  show(byId("namespace"), status.namespace !== "skep" && `namespace ${status.namespace}`);
  show(byId("freshness"), isStale ? `Stale for ${duration(Math.round(ageMs / 1000))}` : `Live · ${clockTime(at)}`);
  const policies = gravestFirst(status.policies);
  const settings = { chosen, isStale, hasChoice: policies.length > 1 };
  show(
    byId("verdicts"),
    policies.map((policy) => verdictCard(policy, settings)),
  );
  document.title = `${isStale ? "Stale" : `${policies[0].name}: ${policies[0].findings[0].title}`} · Skep`;
  show(byId("announcement"), `${policies[0].name}: ${policies[0].findings[0].level}`);

  drawDetails(policies.find(({ name }) => name === chosen).summary, status.now);
}

function drawDetails(summary, now) {
  show(byId("chosen"), `Details of ${chosen}`);
  [byId("overview").hidden, byId("table-view").hidden] = [view.table !== "", view.table === ""];
  show(byId("table-name"), view.table);
  byId("all-tables").href = addressOf({ ...view, table: "" });
  show(byId("ranges"), rangeButtons(view.range));
  for (const id of ["figures", "checks"]) byId(id).hidden = !summary;
  show(byId("figures"), summary && figures(summary, now));
  show(byId("checks"), summary && checks(summary, now));
  show(
    byId("pipeline"),
    summary ? pipeline(summary) : element("li", { class: "neutral" }, "Unknown while Skep's state cannot be read."),
  );
  byId("bootstrap").hidden = summary?.phase !== "bootstrap";
  show(byId("bootstrap"), summary && bootstrapProgress(summary));
  const copying = summary?.transfers.filter(({ name }) => view.table === "" || name === view.table) ?? [];
  byId("transfers").hidden = copying.length === 0;
  show(byId("transfers"), transfers(copying));
}

/** The address's, or else the one that is shown, or else the gravest. */
function choosePolicy() {
  const names = gravestFirst(last.status?.policies ?? []).map(({ name }) => name);
  chosen = [view.policy, chosen, ...names].find((name) => names.includes(name)) ?? "";
}

async function loadStatus() {
  try {
    Object.assign(last, { status: await ask("status"), at: Date.now(), failure: null });
    const isOpening = byId("content").hidden;
    choosePolicy();
    [byId("sign-in").hidden, byId("content").hidden] = [true, false];
    if (isOpening) void loadLists();
  } catch (error) {
    if (error instanceof Refused) askForToken();
    else last.failure = error.message;
  }
  draw();
}

function askForToken() {
  Object.assign(last, { status: null, failure: null });
  [byId("sign-in").hidden, byId("content").hidden] = [false, true];
  show(byId("freshness"));
  show(byId("refusal"), hasToken() && "Skep refused that token.");
  byId("token").focus();
}

/** Only the answer to the latest question is drawn. */
function loader(id, route, parameters, render) {
  let asked = 0;
  return async () => {
    const turn = ++asked;
    const outcome = await ask(route, { policy: chosen, ...parameters() }).catch((error) => error);
    if (turn !== asked) return;
    if (!(outcome instanceof Error)) show(byId(id), render(outcome));
    // While nothing answers, the banner says so, and what was last known is of more use than the same error.
    else if (last.failure === null || !byId(id).hasChildNodes()) show(byId(id), empty(outcome.message));
  };
}

const none = () => ({});
const loadChart = loader(
  "chart",
  "lag",
  () => ({ range: view.range }),
  (series) => lagChart(series, byId("chart").clientWidth),
);
const loadHistory = loader("history", "history", none, ({ cycles }) => cycleList(cycles, unfolded.has("History")));
const loadRemovals = loader("removals", "removals", none, (found) => removalList(found, unfolded.has("Removals")));
const loadTable = loader("table", "table", () => ({ name: view.table }), tableView);
const loadTables = loader(
  "tables",
  "tables",
  () => ({ search: view.search, state: view.state, page: view.page }),
  (found) => {
    show(byId("states"), stateFilters(found, view.state));
    return tableList(found, view.search !== "" || view.state !== "");
  },
);
const loadLists = () =>
  view.table ? loadTable() : Promise.all([loadChart(), loadHistory(), loadRemovals(), loadTables()]);

/** Shows what the address says now. */
function followAddress() {
  const before = { ...view, policy: chosen };
  view = readAddress();
  choosePolicy();
  if (byId("search").value !== view.search) byId("search").value = view.search;
  if (chosen !== before.policy) for (const id of ["chart", "states", "tables", "removals", "history"]) show(byId(id));
  if (chosen !== before.policy || view.table !== before.table) show(byId("table"));
  draw();
  if (view.table !== before.table) byId(view.table ? "table-name" : "chosen").focus();
  if (last.status) void loadLists();
}

/** Back undoes each step, and a search as a whole. */
function go(change) {
  const isTyping = "search" in change && view.search !== "";
  const policy = last.status?.policies.length > 1 ? chosen : "";
  history[isTyping ? "replaceState" : "pushState"](null, "", addressOf({ ...view, policy, ...change }));
  followAddress();
}

async function repeat(load, everyMs, isWanted) {
  for (;;) {
    if (isWanted()) await load();
    await new Promise((resolve) => setTimeout(resolve, everyMs));
  }
}

document.addEventListener("click", (event) => {
  const target = event.target.closest("a, button");
  const dataset = target?.dataset ?? {};
  if ("policy" in dataset) {
    go({ policy: dataset.policy, state: "", page: "1", table: "" });
    byId("chosen").scrollIntoView({ block: "nearest" });
  }
  if ("state" in dataset) go({ state: dataset.state, page: "1" });
  if ("page" in dataset) go({ page: dataset.page });
  if ("range" in dataset) go({ range: dataset.range });
  if ("table" in dataset && !(event.ctrlKey || event.metaKey || event.shiftKey)) {
    event.preventDefault();
    go({ table: dataset.table });
  }
  if ("copy" in dataset) void copy(target);
  if ("fold" in dataset) {
    if (!unfolded.delete(dataset.fold)) unfolded.add(dataset.fold);
    void loadLists();
  }
});

let typing;
byId("search").addEventListener("input", ({ target }) => {
  clearTimeout(typing);
  typing = setTimeout(() => go({ search: target.value, page: "1" }), TYPING_PAUSE_MS);
});
for (const event of ["popstate", "pageshow"]) window.addEventListener(event, followAddress);

byId("sign-in").addEventListener("submit", (event) => {
  event.preventDefault();
  keepToken(byId("token").value);
  byId("token").value = "";
  void loadStatus();
});

const isSignedIn = () => byId("sign-in").hidden;
document.addEventListener("visibilitychange", () => isSignedIn() && loadStatus());
window.addEventListener("hashchange", () => {
  takeTokenFromAddress();
  void loadStatus();
});

takeTokenFromAddress();
// A tab in the background keeps its title true, and leaves the lists alone.
void repeat(loadStatus, STATUS_EVERY_MS, isSignedIn);
void repeat(loadLists, LISTS_EVERY_MS, () => !document.hidden && last.status !== null);
setInterval(draw, 1_000);
