import type { Table, TableName } from "../../../libs/metastore/objects.ts";
import { directoryNameOf, nameOf } from "../../../libs/rules/names.ts";
import { managedPlace, type Place, reasonToRefusePlace } from "../../../libs/rules/placement.ts";
import { sourceKindOf } from "../../../libs/rules/replica-tables.ts";
import { targetDatabaseOf } from "../../../libs/rules/scope.ts";
import { kindOf } from "../../../libs/rules/table-kind.ts";
import { joinUri, parentOf } from "../../../libs/storage/uri.ts";
import type { Context } from "../context.ts";
import { Refused } from "../failures.ts";

export { managedPlace, type Place };

export function targetNameOf({ policy }: Context, name: TableName): TableName {
  return { database: targetDatabaseOf(policy, name.database), table: name.table };
}

export function externalPlace({ config, origins, policy }: Context): Place {
  const root = policy.externalBaseDir;
  return {
    root,
    directoryOf(_, sourceLocation = "") {
      const location = origins.placeOf(sourceLocation);
      const refusal = reasonToRefusePlace({ staging: config.staging, policy: policy.name }, sourceLocation, location);
      if (refusal) throw new Refused(refusal.problem, refusal.remedy);
      return location;
    },
  };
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
