// How the reports print a list of names.

import type { RemovalReport, Removals } from "../../libs/control/removals.ts";
import type { NameChange } from "../../libs/failover/changes.ts";
import { formatBytes } from "../../libs/support/amounts.ts";
import type { Capped } from "../../libs/verify/capped.ts";
import type { Finding } from "../../libs/verify/findings.ts";

/** How many items to show, and the option that shows the rest. */
export interface Extent {
  most: number;
  option: string;
}

const USUAL_EXTENT: Extent = { most: 50, option: "--json" };
const CHANGES_SHOWN = 5;

/** A title with the count, and the first items below it. */
export function listing<Item>(
  title: string,
  list: Capped<Item> | Item[],
  linesOf: (item: Item) => string[],
  { most, option } = USUAL_EXTENT,
): string[] {
  const { items, more } = Array.isArray(list) ? { items: list, more: 0 } : list;
  if (items.length === 0) return [];
  const shown = items.slice(0, most);
  const rest = items.length - shown.length + more;
  const lines = [...shown.flatMap(linesOf), ...(rest > 0 ? [`and ${rest} more: see ${option}`] : [])];
  return [`  ${title} (${items.length + more})`, ...lines.map((line) => `    ${line}`)];
}

export function withReason({ name, reason }: { name: string; reason: string }): string[] {
  return [`${name}: ${reason}`];
}

export function withFirstDifference({ name, differences }: Finding): string[] {
  return [`${name}: ${differences[0]?.reason}`];
}

export function listForeign(foreign: Capped<{ name: string }>): string[] {
  return listing("only on the target, not the policy's, and left alone", foreign, ({ name }) => [name]);
}

export function describeChanges({ items, more }: Capped<NameChange>): string[] {
  const rest = Math.max(0, items.length - CHANGES_SHOWN) + more;
  return [
    ...items
      .slice(0, CHANGES_SHOWN)
      .map(
        ({ at, eventId, kind, transaction }) =>
          `  ${at}  event ${eventId}  ${kind}${transaction === undefined ? "" : ` of transaction ${transaction}`}`,
      ),
    ...(rest > 0 ? [`  and ${rest} more`] : []),
  ];
}

export function listRemovals({ removals, unlistedRemovals }: Removals, extent: Extent): string[] {
  const describe = ({ at, name, text, bytes, command }: RemovalReport): string[] => [
    `${at} ${name}: ${text}${bytes ? ` (${formatBytes(bytes)})` : ""}`,
    ...(command ? [`  ${command}`] : []),
  ];
  return [
    ...listing("removals", removals, describe, extent),
    ...(unlistedRemovals > 0 ? [`    and ${unlistedRemovals} that are only in the log`] : []),
  ];
}
