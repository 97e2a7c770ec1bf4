import type { Table } from "../model/objects.ts";
import type { Place } from "../model/placement.ts";
import { convertedTarget } from "./acid/converted/target.ts";
import { acidTarget } from "./acid/target.ts";
import { directoryTarget, sharedTarget } from "./directory/target.ts";
import { formatOf, formatOfReplica } from "./formats.ts";
import { icebergTarget } from "./iceberg/target.ts";
import type { FormatName } from "./table-format.ts";
import type { TargetFormat, TargetParts } from "./target-format.ts";
import { viewTarget } from "./view/target.ts";

const TARGETS: Record<FormatName, TargetFormat> = {
  directory: directoryTarget,
  acid: acidTarget,
  view: viewTarget,
  iceberg: icebergTarget,
  shared: sharedTarget,
  converted: { ...directoryTarget, ...convertedTarget },
};

export function targetFormatOf(source: Table): TargetFormat {
  return TARGETS[formatOf(source).name];
}

export function targetFormatOfReplica(replica: Table): TargetFormat {
  return TARGETS[formatOfReplica(replica).name];
}

export function placeOf(parts: TargetParts, source: Table, replica: Table | undefined): Promise<Place | undefined> {
  return targetFormatOf(source).placeOf(parts, source, replica);
}

export { CleanerHold, releaseCleaner } from "./acid/cleaner-hold.ts";
export { ObsoleteFiles } from "./acid/obsolete-files.ts";
export { Prefetches } from "./acid/prefetches.ts";
export { Announcements } from "./acid/tell-compactor.ts";
export { Purges } from "./iceberg/purges.ts";
