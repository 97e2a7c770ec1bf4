import type { Change } from "../../../libs/bus/messages/change.ts";
import type { SourceEvent } from "../../../libs/catalog/event.ts";
import { formatOf } from "../../../libs/formats/formats.ts";
import { sourceFormatOf } from "../../../libs/formats/source.ts";
import { greatest } from "../../../libs/model/ids.ts";
import { nameOf } from "../../../libs/model/names.ts";
import { partitionNameIn } from "../../../libs/model/partition-name.ts";
import type { Context } from "../context.ts";

/** The source logs whole seconds. */
const LOGGED_WITHIN_MS = 999;
/** These hold what the source has now, and not what their event said. */
const READINGS: Change["kind"][] = ["PutConstraints", "PutFunctions"];

/** The directories whose files the change lists, by partition name. */
function listedIn(change: Change): string[] {
  switch (change.kind) {
    case "CreateTable":
    case "AlterTable":
      return change.files ? [""] : [];
    case "MirrorFiles":
      return change.directories.map(({ partition }) => partition);
    case "PutPartitions":
    case "RenamePartition": {
      const images = change.kind === "PutPartitions" ? change.partitions : [change.image];
      return images.flatMap(({ partition, files }) => (files ? partitionNameIn(change.table, partition) : []));
    }
    default:
      return [];
  }
}

/** Says how late a state of the source the change can show, so that a restore never gives a later one than was asked for. */
export function dated(
  { clock, history }: Pick<Context, "clock" | "history">,
  event: SourceEvent,
  change: Change,
): Change {
  const now = Math.max(clock.now(), event.time);
  if (READINGS.includes(change.kind)) return { ...change, time: now };
  const listed = "table" in change && formatOf(change.table).isMirrored ? listedIn(change) : [];
  if (!("table" in change) || listed.length === 0)
    return { ...change, time: Math.min(now, event.time + LOGGED_WITHIN_MS) };
  const name = nameOf(change.table);
  const isAddition = change.kind === "MirrorFiles" && change.directories.every(({ isPartial }) => isPartial);
  // A commit does not say in which directories it will show.
  const committed = sourceFormatOf(change.table).filesOf ? history.lastCommit : 0n;
  const seenThrough = isAddition
    ? 0n
    : greatest(committed, change.seenThrough ?? 0n, ...listed.map((partition) => history.lastWriteTo(name, partition)));
  return { ...change, time: now, seenThrough };
}
