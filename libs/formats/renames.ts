import { databaseName } from "../model/names.ts";
import { inScope } from "../model/scope.ts";
import type { Policies } from "./table-format.ts";

/** A view may read another policy's databases too. */
export function renamesOf({ config, policy }: Policies): Map<string, string> {
  const others = config.policies
    .filter(({ name }) => name !== policy.name)
    .flatMap(({ rename }) => [...rename])
    .map(([from, to]): [string, string] => (policy.reversal ? [to, from] : [from, to]))
    .filter(([from]) => !inScope(policy, databaseName(from)));
  return new Map([...others, ...policy.rename]);
}
