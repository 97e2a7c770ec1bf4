// The parameters by which the target says whose an object is, and how far it has come.
import type { Parameters } from "../../model/objects.ts";
import { STATISTICS_ACCURATE } from "../statistics.ts";

export const LAST_ID = "repl.last.id";
export const INCOMPATIBLE = "repl.incompatible";
/** On a database: Hive moves its transactional tables' removed files to the change-management root. */
export const SOURCE_FOR = "repl.source.for";
export const POLICY = "skep.policy";
/** Followed by a function's name. */
export const OWNED_FUNCTION = "skep.function.";
/** Under the one prefix for which Hive logs no event when a database's parameter changes. */
export const VERSION_MARKER = "bootstrap.dump.state.skep.stamp";
export const PROMOTED = "skep.promoted";
/** Rises when a resync of a transactional table is complete, which tells a policy further down a chain to look again. */
export const INSTALLED = "skep.installed";

const BOOKKEEPING = /^(repl\.|hive\.repl\.|skep\.|bootstrap\.dump\.state\.)/;

export function withoutBookkeeping(parameters: Parameters | undefined): Parameters {
  return new Map([...(parameters ?? [])].filter(([key]) => !BOOKKEEPING.test(key)));
}

/** Hive answers some queries from statistics that claim to be accurate, which a replica cannot vouch for at every moment. */
export function copyParameters(source: Parameters | undefined): Parameters {
  const parameters = withoutBookkeeping(source);
  parameters.delete(STATISTICS_ACCURATE);
  return parameters;
}

/** A parameter that holds an id or a count. */
export function numberIn(object: { parameters?: Parameters }, key: string): bigint | undefined {
  const text = object.parameters?.get(key);
  return text !== undefined && /^\d+$/.test(text) ? BigInt(text) : undefined;
}
