// How a source's database is written on the target, and whose replica a database is.
import type { StoreConfig } from "../../config/config.ts";
import type { Database } from "../../model/objects.ts";
import {
  copyParameters,
  LAST_ID,
  numberIn,
  OWNED_FUNCTION,
  POLICY,
  PROMOTED,
  SOURCE_FOR,
  VERSION_MARKER,
} from "./bookkeeping.ts";

/** The databases that a replica has come through, oldest first, each with its metastore. */
const LINEAGE = "skep.lineage";
const NAMESPACE = "skep.namespace";
const SOURCE = "skep.source";
const SOURCE_DATABASE = "skep.source.database";

/** Whether it is written through Kafka and Redis, or an embedded store. Hive logs no event when this changes. */
const STORE = "bootstrap.dump.state.skep.store";

export const OTHERS_DATABASE_REMEDY =
  "Give the replica another name with `rename`, or take the database out of the policy.";

export interface Owner {
  namespace: string;
  policy: string;
  /** The source metastore's identity. */
  source: string;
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
    if ([LAST_ID, VERSION_MARKER, STORE, SOURCE_FOR].includes(key) || key.startsWith(OWNED_FUNCTION))
      parameters.set(key, value);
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

export function markedWithStore(replica: Database, { kind }: StoreConfig): Database {
  return { ...replica, parameters: new Map(replica.parameters).set(STORE, kind) };
}

export function storeKindOf({ parameters }: Database): string | undefined {
  return parameters?.get(STORE);
}
