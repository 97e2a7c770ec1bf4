import { keyOf, nameFromKey } from "../model/names.ts";
import type { Action, Happening, RemovalEvidence } from "../state/evidence.ts";

const WORDS: Record<Action, string> = {
  written: "rows were added",
  altered: "its definition was changed",
  "partitions added": "partitions were added",
  "partition renamed": "a partition was renamed",
  "rows changed": "rows were updated or deleted",
  committed: "a commit was made",
  expired: "the files of expired snapshots were removed",
  created: "it was created",
  renamed: "it was renamed from",
  "renamed away": "it was renamed to",
  skipped: "it was left out",
  resynced: "it was copied as a whole",
  cleared: "files were removed from the replica",
  overwritten: "it was overwritten",
  truncated: "it was truncated",
  "partitions dropped": "partitions were dropped",
  replaced: "its replica was dropped, to be copied again",
  pruned: "it was pruned",
  dropped: "it was dropped",
};

function some(names: string[], count: number): string {
  return names.join(", ") + (count > names.length ? ` and ${count - names.length} more` : "");
}

/** As a sentence. */
export function describeHappening({
  action,
  partitions,
  partitionCount,
  strangers,
  strangerCount,
  detail,
}: Happening): string {
  const isRename = action === "renamed" || action === "renamed away";
  const words = [
    WORDS[action],
    isRename && ` ${detail}`,
    partitionCount > 0 && `: ${some(partitions, partitionCount)}`,
  ];
  const sentence = words.filter(Boolean).join("");
  return [
    `${sentence.charAt(0).toUpperCase()}${sentence.slice(1)}.`,
    strangers && `Someone else had written ${some(strangers, strangerCount ?? 0)} into the replica.`,
    !isRename && detail,
  ]
    .filter(Boolean)
    .join(" ");
}

/** A name from Hive may hold anything, so it is quoted for a shell unless it is plain. */
function quoted(text: string): string {
  return /^[\w.]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}

/** The command that restores a name as it was just before a change. */
export function commandBefore(
  policy: string,
  key: string,
  { eventId, time }: Pick<RemovalEvidence, "eventId" | "time">,
): string {
  const { database, table } = nameFromKey(key);
  const [name, as] = table === null ? [database, `${database}_rescue`] : [`${database}.${table}`, `rescue.${table}`];
  const when = eventId === null ? `--at ${new Date(time - 1).toISOString()}` : `--before-event ${eventId}`;
  const options = `--policy ${policy} ${when} --as ${quoted(as)}`;
  // Otherwise it would be taken for an option.
  return keyOf({ database, table }).startsWith("-")
    ? `skep restore ${options} -- ${quoted(name)}`
    : `skep restore ${quoted(name)} ${options}`;
}
