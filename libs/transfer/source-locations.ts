import type { Change } from "../bus/messages/change.ts";
import { schemaFilesOf } from "../catalog/replicas/attachments.ts";
import type { Partition, Table } from "../model/objects.ts";
import { isExternalKind, kindOf } from "../model/table-kind.ts";

/** The places on the source that a change names, and that have their counterparts below the base directory. */
export function externalLocationsOf(change: Change): string[] {
  const attachments = change.attachments?.map(({ uri }) => uri) ?? [];
  if (!("table" in change)) return attachments;
  const objects: (Table | Partition)[] = [
    change.table,
    ...("before" in change ? [change.before] : []),
    ...("image" in change ? [change.image.partition] : []),
    ...("partitions" in change ? change.partitions.map(({ partition }) => partition) : []),
  ];
  const isExternal = objects.some((object) => !("values" in object) && isExternalKind(kindOf(object)));
  const locations = [
    ...objects.flatMap(({ sd }) => sd?.location || []),
    ...("directories" in change ? change.directories.map(({ location }) => location) : []),
  ];
  return [...attachments, ...objects.flatMap(schemaFilesOf), ...(isExternal ? locations : [])];
}
