// One table's view, and the list of recent removals.

import { commandLine } from "./command.js";
import { element, empty, prose, quiet, table } from "./dom.js";
import { bytes, counted, dateTime, number } from "./format.js";
import { foldable, stateBadge, tableLink } from "./lists.js";

const sizeOf = (change) => (change.bytes ? bytes(change.bytes) : "–");
const withCommand = ({ text, command, isRemoval }) => [
  element(isRemoval ? "strong" : "span", {}, prose(text)),
  commandLine(command),
];

const CHANGE_COLUMNS = [
  ["When", "tight", ({ time }) => dateTime(time)],
  ["What happened, and how to restore it as it was just before", null, withCommand],
  ["Removed", "number", sizeOf],
  ["Event", "number", ({ eventId }) => eventId ?? "–"],
];

const REMOVAL_COLUMNS = [
  ["When", "tight", ({ at }) => dateTime(at)],
  ["Name on the source", null, ({ name }) => tableLink(name)],
  ["What happened, and how to get it back", null, withCommand],
  ["Size", "number", sizeOf],
];

export function removalList({ removals, unlistedRemovals }, showsAll) {
  if (removals.length === 0) return empty("Nothing was dropped, truncated or overwritten in the last 30 days.");
  return [
    foldable("Removals", REMOVAL_COLUMNS, removals, showsAll),
    unlistedRemovals > 0 && quiet(`${counted(unlistedRemovals, "more removal")} are only in the log.`),
  ];
}

/** `row` is undefined if the state cannot be read. */
function standing(row) {
  if (!row) return quiet(row === null ? "The policy has no replica of this name now." : "Its state is unknown.");
  const facts = [row.bytes !== null && bytes(row.bytes), row.lastReplId !== null && `as of event ${row.lastReplId}`];
  return [
    element("div", { class: "row" }, stateBadge(row), quiet(facts.filter(Boolean).join(" · "))),
    row.reason && element("p", {}, prose(row.reason)),
    row.comment && quiet(row.comment),
  ];
}

export function tableView({ row, changes, moreChanges, problem }) {
  const timeline =
    changes.length > 0
      ? table("Changes", CHANGE_COLUMNS, changes)
      : empty(problem ?? "The history has no change of it.");
  return [
    standing(row),
    timeline,
    moreChanges > 0 && quiet(prose(`There are ${number(moreChanges)} earlier changes: see \`skep restore --list\`.`)),
  ];
}
