import { mapConcurrently } from "../../async/concurrency.ts";
import type { Policy } from "../../config/config.ts";
import { nearest } from "../../config/nearest.ts";
import { databaseName } from "../../rules/names.ts";
import { describeOwner, loadedByHiveThrough, sourceDatabaseOf } from "../../rules/replica-databases.ts";
import { inScope, targetDatabaseOf } from "../../rules/scope.ts";
import { type Finding, failure, ok, orElseOk, someOf, warning } from "./finding.ts";
import type { Setup } from "./setup.ts";
import { READS_AT_ONCE } from "./survey.ts";

const MOST_REFUSALS_SHOWN = 20;

function coveredBy(policy: Policy, names: string[]): string[] {
  return names.filter((name) => inScope(policy, databaseName(name)));
}

export function unmatchedPatterns(policy: Policy, names: string[]): string[] {
  return policy.databases.filter((pattern) => coveredBy({ ...policy, databases: [pattern] }, names).length === 0);
}

export async function checkSourceDatabases({ policies, source }: Setup): Promise<Finding[]> {
  const names = await source.databaseNames();
  return policies.map((policy) => {
    const covered = coveredBy(policy, names);
    const [first, ...others] = unmatchedPatterns(policy, names);
    if (first === undefined) return ok(`The policy ${policy.name} covers ${someOf(covered)}.`);
    const meant = nearest(first, names);
    const lack = `The source has no database ${someOf([first, ...others])}`;
    const fix = `Correct policies.${policy.name}.databases${meant ? ` (is ${meant} meant?)` : ""}, or create it on the source.`;
    if (covered.length === 0) return failure(`${lack}, so the policy ${policy.name} would copy nothing.`, fix);
    return warning(`${lack}, which the policy ${policy.name} names.`, fix);
  });
}

/** Foresees what the load-applier would refuse. */
export async function checkTargetDatabases({ config, policies, source, target }: Setup): Promise<Finding[]> {
  const [names, identity, existing] = await Promise.all([
    source.databaseNames(),
    source.identity(),
    target.databaseNames().then((found) => new Set(found)),
  ]);
  const claims = config.policies.flatMap((policy) =>
    coveredBy(policy, names).map((from) => ({ policy, from, to: targetDatabaseOf(policy, from) })),
  );
  const firstClaims = new Map(claims.toReversed().map((claim) => [claim.to, claim]));

  const refusals = await mapConcurrently(claims, READS_AT_ONCE, async (claim): Promise<Finding[]> => {
    const { policy, from, to } = claim;
    const rival = firstClaims.get(to) ?? claim;
    if (rival !== claim && (policies.includes(policy) || policies.includes(rival.policy))) {
      const both = `${rival.from} of the policy ${rival.policy.name} and ${from} of the policy ${policy.name}`;
      return [failure(`Both ${both} would go to the target's database ${to}.`, "Narrow `databases`, or use `rename`.")];
    }
    const held = policies.includes(policy) && existing.has(to) ? await target.database(to) : undefined;
    const owner = { namespace: config.namespace, policy: policy.name, source: identity };
    if (!held || sourceDatabaseOf(held, owner) === from) return [];

    const other = describeOwner(held);
    const isHivesReplica = loadedByHiveThrough(held) !== undefined;
    if (isHivesReplica && policy.adopt) return [];
    if (other === undefined && (await target.tableNames(to)).length === 0) return [];
    const adoption = isHivesReplica ? "set `adopt: true`, " : "";
    return [
      failure(
        `The target's database ${to} is ${other ?? "someone else's: it has tables, and Skep did not make it"}.`,
        `In the policy ${policy.name}, ${adoption}give the replica another name with \`rename\`, or leave ${from} out.`,
      ),
    ];
  });
  const findings = refusals.flat();
  const more = findings.splice(MOST_REFUSALS_SHOWN).length;
  if (more > 0) findings.push(failure(`${more} more would be refused.`, "Correct those above, and run this again."));
  return orElseOk(findings, "Each target database is absent, empty or the policy's own.");
}
