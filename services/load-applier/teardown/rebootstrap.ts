import type { Policy } from "../../../libs/config/config.ts";
import { explainHold } from "../../../libs/service/holds.ts";
import { findOwnedDatabases, type OwnedDatabase } from "../../../libs/service/replicas.ts";
import { underHold } from "../../../libs/service/run-unless-held.ts";
import { policyState } from "../../../libs/state/layout.ts";
import type { Needs } from "../tenure.ts";
import { tearDown } from "./teardown.ts";

const REASON = "An operator asked for a rebootstrap.";

/** A database that the source lacks could not be filled again. It is left to the bootstrap, and so to the brake. */
export async function findDoomed(
  { config, target }: Pick<Needs, "config" | "target">,
  policy: Policy,
  onSource: string[],
): Promise<OwnedDatabase[]> {
  return (await findOwnedDatabases(target, config.namespace, policy)).filter(({ source }) => onSource.includes(source));
}

/** Stops the policy's services, takes their place to tear the replica down, and has them start anew. */
export async function rebootstrapPolicy(
  needs: Needs,
  policy: Policy,
  onSource: string[],
  keepsExternalFiles: boolean,
): Promise<OwnedDatabase[]> {
  const { clock, state } = needs;
  const stored = policyState(state, policy.name);
  const hold = await stored.hold.get();
  if (hold?.kind === "failover" || hold?.kind === "failback") throw explainHold(policy.name, hold);
  return underHold(needs, policy.name, "rebootstrap", async (lease) => {
    const doomed = await findDoomed(needs, policy, onSource);
    await tearDown({ ...needs, policy, lease, stored }, doomed, keepsExternalFiles);
    await lease.commit([
      stored.requests.set(clock.uniqueName(), { kind: "bootstrap", reason: REASON }),
      stored.hold.delete(),
    ]);
    return doomed;
  });
}
