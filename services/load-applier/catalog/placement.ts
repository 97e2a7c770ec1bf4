import type { Table, TableName } from "../../../libs/metastore/objects.ts";
import { SCRATCH_DIRECTORY } from "../../../libs/rules/manifest.ts";
import { directoryNameOf, nameOf } from "../../../libs/rules/names.ts";
import { sourceKindOf } from "../../../libs/rules/replica-objects.ts";
import { targetDatabaseOf } from "../../../libs/rules/scope.ts";
import { kindOf } from "../../../libs/rules/table-kind.ts";
import { inOneSpelling, joinUri, parentOf, parseUri, pathBelow } from "../../../libs/storage/uri.ts";
import type { Context } from "../context.ts";
import { Refused } from "../failures.ts";

/** Where a table's files go on the target. */
export interface Place {
  /** Holds them all, and the scratch space. */
  root: string;
  /** Of the table (""), or of a partition, given its location on the source. */
  directoryOf(partition: string, sourceLocation: string | undefined): string;
}

export function targetNameOf({ policy }: Context, name: TableName): TableName {
  return { database: targetDatabaseOf(policy, name.database), table: name.table };
}

export function externalPlace({ config, origins, policy }: Context): Place {
  const root = policy.externalBaseDir;
  return {
    root,
    directoryOf(_, sourceLocation = "") {
      const location = origins.placeOf(sourceLocation);
      const [place, staging] = [inOneSpelling(location), inOneSpelling(config.staging)];
      const isReserved =
        pathBelow(place, staging) !== undefined ||
        pathBelow(joinUri(staging, policy.name), place) !== undefined ||
        parseUri(sourceLocation).path.split("/").includes(SCRATCH_DIRECTORY);
      if (!isReserved) return location;
      throw new Refused(
        `The location ${sourceLocation} would go to ${location}, which Skep needs for itself.`,
        "Move the table or the staging directory, or exclude the table.",
      );
    },
  };
}

/** A managed table's partitions all go to their default places, wherever they lie on the source. */
export function managedPlace(location: string): Place {
  return { root: parentOf(location), directoryOf: (partition) => joinUri(location, partition) };
}

/** What must hold a replica's directories, whichever of them is changed. */
export function rootOf({ policy }: Context, replica: Table, location: string): string {
  return sourceKindOf(replica) === "external" ? policy.externalBaseDir : parentOf(location);
}

/** Where the target would put a new managed table. */
export async function defaultLocationOf(context: Context, source: Table): Promise<string> {
  const { database, table } = targetNameOf(context, nameOf(source));
  const parent = await context.target.parentDirectoryFor({ ...source, dbName: database });
  return joinUri(parent, directoryNameOf(table));
}

/** Undefined for a view. */
export async function placeOf(context: Context, source: Table, replica: Table | undefined): Promise<Place | undefined> {
  const kind = kindOf(source);
  if (kind === "view") return undefined;
  if (kind === "external") return externalPlace(context);
  return managedPlace(replica?.sd?.location ?? (await defaultLocationOf(context, source)));
}
