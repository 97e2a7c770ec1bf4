import type { Change } from "../../../libs/bus/messages/change.ts";
import { partitionNameIn } from "../../../libs/model/partition-name.ts";
import { lastOfEach } from "../../../libs/support/distinct.ts";
import { isEquivalent } from "../../../libs/support/equivalence.ts";

/** A change that brings no files and sets absolute state, so that a later one for the same object supersedes it. */
export type Description = Change<"AlterTable" | "PutPartitions" | "PutStatistics">;

export function isDescription(change: Change): change is Description {
  if (change.attachments || change.seenThrough) return false;
  if (change.kind === "AlterTable") return change.files === null;
  if (change.kind === "PutPartitions") return change.partitions.every(({ files }) => files === null);
  return change.kind === "PutStatistics";
}

/** The server checks a change of columns against the last ones, and drops statistics with it, so none is skipped. */
export function canSupersede(earlier: Change<"AlterTable">, later: Change<"AlterTable">): boolean {
  return isEquivalent([earlier.table.sd, earlier.table.partitionKeys], [later.table.sd, later.table.partitionKeys]);
}

/**
 * What consecutive descriptions of one table come to: at most one of each kind, all as of the last event. They must
 * be applied as a whole. Statistics come last, as they need their columns.
 */
export function merge(run: Description[]): Description[] {
  const eventId = run.at(-1)?.eventId ?? 0n;
  const alter = run.findLast((change) => change.kind === "AlterTable");
  const puts = run.filter((change) => change.kind === "PutPartitions");
  const readings = run.filter((change) => change.kind === "PutStatistics");
  const [put, reading] = [puts.at(-1), readings.at(-1)];
  const merged: (Description | undefined)[] = [
    alter,
    put && {
      ...put,
      partitions: lastOfEach(
        puts.flatMap(({ partitions }) => partitions),
        ({ partition }) => partitionNameIn(put.table, partition),
      ),
    },
    reading && {
      ...reading,
      statistics: lastOfEach(
        readings.flatMap(({ statistics }) => statistics),
        ({ partition }) => partition,
      ),
    },
  ];
  return merged.flatMap((change) => (change ? [{ ...change, eventId }] : []));
}
