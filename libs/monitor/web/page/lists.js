import { addressOf, readAddress } from "./address.js";
import { badge, element, empty, prose, quiet, table } from "./dom.js";
import { bytes, capital, clockTime, counted, dateTime, duration, number, toneOf } from "./format.js";

const FIRST_ROWS = 5;

export const stateBadge = ({ state }) => badge(toneOf(state), capital(state));

export function tableLink(name) {
  const href = addressOf({ ...readAddress(), table: name });
  return element("a", { href, "data-table": name }, element("code", {}, name));
}

/** A table's first rows, and a button for the rest. */
export function foldable(name, columns, rows, showsAll) {
  const toggle = { type: "button", "data-fold": name, "aria-expanded": `${showsAll}` };
  return [
    table(name, columns, showsAll ? rows : rows.slice(0, FIRST_ROWS)),
    rows.length > FIRST_ROWS &&
      element("div", { class: "foot" }, element("button", toggle, showsAll ? "Show fewer" : `Show ${rows.length}`)),
  ];
}

const TABLE_COLUMNS = [
  ["Name on the source", null, ({ name, comment }) => [tableLink(name), comment && quiet(comment)]],
  ["State", "tight", stateBadge],
  ["Reason", "wide", ({ reason }) => reason && prose(reason)],
  ["Size", "number", (row) => (row.bytes === null ? "–" : bytes(row.bytes))],
  ["As of event", "number", ({ lastReplId }) => lastReplId ?? "–"],
];

export function stateFilters({ counts }, chosen) {
  const all = Object.values(counts).reduce((sum, count) => sum + count);
  const states = Object.entries(counts).filter(([state, count]) => count > 0 || state === chosen);
  return [["", all], ...states].map(([state, count]) => {
    const attributes = { type: "button", "data-state": state, "aria-pressed": `${state === chosen}` };
    return element("button", attributes, `${capital(state || "all")} ${number(count)}`);
  });
}

export function tableList({ rows, total, page, pages, hasComments, readAt, unlisted }, isFiltered) {
  const omission = unlisted > 0 && `${counted(unlisted, "dirty name")} are too many to list here: see skep status.`;
  if (rows.length === 0) return empty(omission || (isFiltered ? "No table matches." : "There are no tables yet."));
  // A button that is really disabled would lose the focus.
  const turn = (label, to) =>
    element(
      "button",
      { type: "button", ...(to < 1 || to > pages ? { "aria-disabled": "true" } : { "data-page": to }) },
      label,
    );
  const position = [
    `${counted(total, "name")} as of ${clockTime(readAt)}.`,
    pages > 1 && ` Page ${number(page)} of ${number(pages)}.`,
    omission && ` ${omission}`,
    !hasComments && " The source did not give the comments.",
  ];
  return [
    table("Tables", TABLE_COLUMNS, rows),
    element(
      "div",
      { class: "row foot" },
      element("span", { class: "quiet position" }, position),
      pages > 1 && [turn("Previous", page - 1), turn("Next", page + 1)],
    ),
  ];
}

function outcome({ dump, load, reason, events, tables }) {
  const error = dump.error ?? load.error;
  if (error) return `(${error.code}) ${error.message}`;
  const counts = [events !== undefined && counted(events, "event"), tables !== undefined && counted(tables, "table")];
  return [counts.filter(Boolean).join(", "), reason].filter(Boolean).join(". ");
}

const CYCLE_COLUMNS = [
  ["Started", "tight", ({ startedAt }) => dateTime(startedAt)],
  ["Cycle", "tight", ({ type }) => capital(type)],
  ["Result", "tight", stateBadge],
  ["Details", "wide", (cycle) => prose(outcome(cycle))],
  ["Copied", "number", ({ load }) => `${counted(load.files, "file")}, ${bytes(load.bytes)}`],
  ["Took", "number", (one) => (one.endedAt ? duration((new Date(one.endedAt) - new Date(one.startedAt)) / 1000) : "–")],
];

export function cycleList(cycles, showsAll) {
  if (cycles.length === 0) return empty("There are no cycles yet.");
  return foldable("History", CYCLE_COLUMNS, cycles, showsAll);
}
