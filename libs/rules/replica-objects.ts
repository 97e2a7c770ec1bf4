import type { Database, Parameters, Partition, StorageDescriptor, Table, TableName } from "../metastore/objects.ts";
import { STATISTICS_ACCURATE } from "../metastore/statistics.ts";
import { asHiveLocation, joinUri, pathBelow } from "../storage/uri.ts";
import { kindOf } from "./table-kind.ts";
import { isEquivalent } from "./when-to-list.ts";

/** How a source object is written on the target, and how the target says whose it is. */

export const LAST_ID = "repl.last.id";
export const INCOMPATIBLE = "repl.incompatible";
/** Followed by a function's name. */
export const OWNED_FUNCTION = "skep.function.";
/** Under the one prefix for which Hive logs no event when a database's parameter changes. */
export const STAMP = "bootstrap.dump.state.skep.stamp";
export const PROMOTED = "skep.promoted";
/** Rises when a snapshot of a transactional table is complete, which tells a policy further down a chain to look again. */
export const INSTALLED = "skep.installed";
/** The databases that a replica has come through, oldest first, each with its metastore. */
const LINEAGE = "skep.lineage";
const POLICY = "skep.policy";
const NAMESPACE = "skep.namespace";
const SOURCE = "skep.source";
const SOURCE_DATABASE = "skep.source.database";
const SOURCE_KIND = "skep.source.kind";
const SOURCE_CREATED = "skep.source.createTime";
const SOURCE_ID = "skep.source.id";
export const SOURCE_LOCATION = "skep.source.location";
export const TRANSLATED = "TRANSLATED_TO_EXTERNAL";

const BOOKKEEPING = /^(repl\.|hive\.repl\.|skep\.|bootstrap\.dump\.state\.)/;
/** What Hive 4 sets when it turns a plain managed table into an external one. */
const TRANSLATION = ["EXTERNAL", "external.table.purge", TRANSLATED];

export interface Owner {
  namespace: string;
  policy: string;
  /** The source metastore's identity. */
  source: string;
}

/** Where `uri` is once the directory `from` has moved to `to`. */
export function rebase(uri: string, from: string, to: string): string {
  const path = pathBelow(from, uri);
  return path === undefined ? uri : joinUri(to, path);
}

export function withoutBookkeeping(parameters: Parameters | undefined): Parameters {
  return new Map([...(parameters ?? [])].filter(([key]) => !BOOKKEEPING.test(key)));
}

/** Hive answers some queries from statistics that claim to be accurate, which a replica cannot vouch for at every moment. */
function copyParameters(source: Parameters | undefined): Parameters {
  const parameters = withoutBookkeeping(source);
  parameters.delete(STATISTICS_ACCURATE);
  return parameters;
}

export function relocate(sd: StorageDescriptor | undefined, uri: string | undefined): StorageDescriptor | undefined {
  const from = sd?.location;
  if (sd === undefined || !from || uri === undefined) return sd;
  const to = asHiveLocation(uri);
  const moved = { ...sd, location: to };
  // Spark reads this property in place of the location.
  if (sd.serdeInfo?.parameters?.has("path")) {
    moved.serdeInfo = { ...sd.serdeInfo, parameters: new Map(sd.serdeInfo.parameters).set("path", to) };
  }
  const skewed = [...(sd.skewedInfo?.skewedColValueLocationMaps ?? [])];
  if (skewed.length > 0) {
    const skewedColValueLocationMaps = new Map(skewed.map(([values, uri]) => [values, rebase(uri, from, to)]));
    moved.skewedInfo = { ...sd.skewedInfo, skewedColValueLocationMaps };
  }
  return moved;
}

export function lineageEntry(metastore: string, database: string): string {
  return `${metastore}/${encodeURIComponent(database.toLowerCase())}`;
}

export function lineageOf({ parameters }: Database): string[] {
  return parameters?.get(LINEAGE)?.split(",") ?? [];
}

export function replicaDatabase(source: Database, name: string, owner: Owner, existing?: Database): Database {
  const parameters = copyParameters(source.parameters)
    .set(POLICY, owner.policy)
    .set(NAMESPACE, owner.namespace)
    .set(SOURCE, owner.source)
    .set(LINEAGE, [...lineageOf(source), lineageEntry(owner.source, source.name)].join(","))
    .set(SOURCE_DATABASE, source.name.toLowerCase())
    // Keeps the target's partition discovery and statistics updater away.
    .set("repl.target.for", "true");
  for (const [key, value] of existing?.parameters ?? []) {
    if (key === LAST_ID || key === STAMP || key.startsWith(OWNED_FUNCTION)) parameters.set(key, value);
  }
  const { description, ownerName, ownerType } = source;
  return { ...existing, name, description, ownerName, ownerType, parameters };
}

/** The source database that this one replicates for the owner, if it does. */
export function sourceDatabaseOf({ parameters }: Database, owner: Owner): string | undefined {
  const isOwned =
    parameters?.get(NAMESPACE) === owner.namespace &&
    parameters.get(POLICY) === owner.policy &&
    parameters.get(SOURCE) === owner.source;
  return isOwned ? parameters.get(SOURCE_DATABASE) : undefined;
}

/** The identity of the metastore that a replica was made from. */
export function sourceIdentityOf({ parameters }: Database): string | undefined {
  return parameters?.get(SOURCE);
}

/** Says whose replica the database is, if it is anyone's. */
export function describeOwner({ parameters }: Database): string | undefined {
  if (parameters?.has(PROMOTED)) return "no longer a replica: a failover promoted it";
  if (parameters?.has(POLICY)) {
    const origin = `${parameters.get(SOURCE_DATABASE)} in the metastore ${parameters.get(SOURCE)}`;
    return `the replica that the policy ${parameters.get(POLICY)} (namespace ${parameters.get(NAMESPACE)}) made of ${origin}`;
  }
  return parameters?.has(LAST_ID) ? "a replica that Hive's REPL LOAD made" : undefined;
}

/** The source event up to which Hive's REPL LOAD has loaded the database, if it is such a replica. */
export function loadedByHiveThrough(database: Database): bigint | undefined {
  return database.parameters?.has(POLICY) ? undefined : numberIn(database, LAST_ID);
}

/** A table of Hive's replica as the policy's own. Which table of the source it stands for is not known yet. */
export function adoptedTable(held: Table, policy: string): Table {
  const parameters = copyParameters(held.parameters)
    .set(LAST_ID, held.parameters?.get(LAST_ID) ?? "0")
    .set(POLICY, policy)
    .set(SOURCE_KIND, kindOf(held));
  return { ...held, parameters };
}

export interface TablePlacement {
  name: TableName;
  location: string | undefined;
  policy: string;
  eventId: bigint;
}

export function replicaTable(source: Table, placement: TablePlacement, existing?: Table): Table {
  const kind = kindOf(source);
  const parameters = copyParameters(source.parameters)
    .set(LAST_ID, String(placement.eventId))
    .set(POLICY, placement.policy)
    .set(SOURCE_KIND, kind)
    .set(SOURCE_CREATED, String(source.createTime ?? 0));
  const id = source.id ? String(source.id) : existing?.parameters?.get(SOURCE_ID);
  if (id !== undefined) parameters.set(SOURCE_ID, id);
  const wasTranslated = kind === "managed" && existing !== undefined && kindOf(existing) === "external";
  for (const key of wasTranslated ? TRANSLATION : []) {
    const value = existing?.parameters?.get(key);
    if (value !== undefined) parameters.set(key, value);
  }
  return {
    ...source,
    dbName: placement.name.database,
    tableName: placement.name.table,
    tableType: wasTranslated ? existing.tableType : source.tableType,
    sd: relocate(source.sd, placement.location),
    parameters,
  };
}

export function replicaPartition(
  table: Table,
  source: Partition,
  placement: Omit<TablePlacement, "policy"> & { partitionName: string },
): Partition {
  const isTransactional = kindOf(table) === "transactional";
  const parameters = copyParameters(source.parameters).set(LAST_ID, String(placement.eventId));
  // The replica's own location does not follow the source's, so only this shows that the source's was changed.
  if (isTransactional && table.sd?.location && source.sd?.location) {
    const path = pathBelow(table.sd.location, source.sd.location) ?? source.sd.location;
    if (path !== placement.partitionName) parameters.set(SOURCE_LOCATION, path);
  }
  return {
    ...source,
    dbName: placement.name.database,
    tableName: placement.name.table,
    sd: relocate(source.sd, placement.location),
    parameters,
  };
}

export function isOwnedTable(replica: Table, policy: string): boolean {
  return replica.parameters?.get(POLICY) === policy;
}

export function sourceKindOf(replica: Table): string | undefined {
  return replica.parameters?.get(SOURCE_KIND);
}

/** False if the name was dropped and made again, or the table was converted, since the replica was made. */
export function isReplicaOf(replica: Table, source: Table): boolean {
  const [id, created] = [replica.parameters?.get(SOURCE_ID), replica.parameters?.get(SOURCE_CREATED)];
  return (
    sourceKindOf(replica) === kindOf(source) &&
    (created === undefined || created === String(source.createTime ?? 0)) &&
    (id === undefined || !source.id || id === String(source.id))
  );
}

/** A parameter that holds an id or a count. */
export function numberIn(object: { parameters?: Parameters }, key: string): bigint | undefined {
  const text = object.parameters?.get(key);
  return text !== undefined && /^\d+$/.test(text) ? BigInt(text) : undefined;
}

/** Whether writing `wanted` over `held` would change anything but the event id. */
export function differs(held: Partition, wanted: Partition): boolean {
  const essence = ({ sd, parameters }: Partition): unknown => [
    sd,
    withoutBookkeeping(parameters),
    parameters?.get(SOURCE_LOCATION),
  ];
  return !isEquivalent(essence(held), essence(wanted));
}
