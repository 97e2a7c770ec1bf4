import { directoryOf, rebase, relocate, TRANSLATED } from "../../catalog/replicas/replica-tables.ts";
import { listRecordable } from "../../history/listing.ts";
import { nameOf } from "../../model/names.ts";
import type { Table, TableName } from "../../model/objects.ts";
import { isExternal } from "../../model/tables.ts";
import { defaultLocationOf, externalPlace, placeOfData, rootOf } from "../../replica/placement.ts";
import { alterReplica, PARTITIONS_PER_CALL } from "../../replica/tables.ts";
import { chunksOf } from "../../support/async/concurrency.ts";
import { moveDirectory } from "../../transfer/directories.ts";
import { mirror } from "../../transfer/mirror.ts";
import type { TargetFormat, TargetWork } from "../target-format.ts";

/**
 * The source rewrites its partitions' locations as it moves the table, and logs nothing for them. This comes before the
 * rename, so that the new name never shows a partition without its files.
 */
async function repointPartitions(
  { target }: Pick<TargetWork, "target">,
  name: TableName,
  from: string,
  to: string,
): Promise<void> {
  for (const names of chunksOf(await target.partitionNames(name), PARTITIONS_PER_CALL)) {
    const moved = (await target.partitions(name, names)).flatMap((partition) => {
      const location = partition.sd?.location;
      const after = location && rebase(location, from, to);
      return after === location ? [] : [{ ...partition, sd: relocate(partition.sd, after) }];
    });
    await target.alterPartitions(name, moved);
  }
}

/** Unless it moves the directory itself, Hive 3 leaves them under the old name, and then cannot drop the table. */
async function removePartitionStatistics({ target }: Pick<TargetWork, "target">, held: Table): Promise<void> {
  const name = nameOf(held);
  const columns = held.sd?.cols?.map((column) => column.name) ?? [];
  for (const names of chunksOf(await target.partitionNames(name), PARTITIONS_PER_CALL)) {
    for (const partition of (await target.columnStatistics(name, names, columns)).keys()) {
      await target.deleteColumnStatistics(name, partition, columns);
    }
  }
}

async function renameTable(work: TargetWork, held: Table, renamed: Table, source: Table): Promise<void> {
  const from = directoryOf(held);
  if (!from) return alterReplica(work, held, renamed);
  const to = isExternal(source)
    ? externalPlace(work).directoryOf("", source.sd?.location)
    : await defaultLocationOf(work, source);
  if (!(await work.target.abilities()).movesStatistics) await removePartitionStatistics(work, held);
  if (to !== from) {
    await moveDirectory(
      work,
      nameOf(source),
      { root: rootOf(work, held, from), uri: from },
      { root: rootOf(work, held, to), uri: to },
    );
    await repointPartitions(work, nameOf(held), from, to);
  }
  // With that parameter the server would choose the place itself, outside the base directory.
  const plain = new Map([...(held.parameters ?? [])].filter(([key]) => key !== TRANSLATED));
  const moved = { ...renamed, sd: relocate(held.sd, rebase(held.sd?.location ?? from, from, to)) };
  await alterReplica(work, held, { ...moved, parameters: plain });
  if (held.parameters?.has(TRANSLATED)) await alterReplica(work, moved, moved);
}

export const directoryTarget: TargetFormat = {
  placeOf: placeOfData,
  bringFiles: mirror,
  renameTable,
  beginRecording:
    async ({ storage }) =>
    (directory) =>
      listRecordable(storage, directory),
  sweep: async (work, { source, place }, { begunAt, isRoutine }, pairings, onUnreadable) =>
    place && mirror(work, { table: source, place, asOf: begunAt, pairings, onUnreadable, isRoutine }),
};

export const sharedTarget: TargetFormat = {
  placeOf: async () => undefined,
  async renameTable(work, held, renamed, source) {
    const [from, to] = [held.sd?.location, source.sd?.location];
    if (!(await work.target.abilities()).movesStatistics) await removePartitionStatistics(work, held);
    if (from && to && from !== to) await repointPartitions(work, nameOf(held), from, to);
    await alterReplica(work, held, { ...renamed, sd: relocate(held.sd, to) });
  },
};
