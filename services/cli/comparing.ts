import type { Policy } from "../../libs/config/config.ts";
import type { Capped } from "../../libs/operator/comparison/capped.ts";
import type { Amount } from "../../libs/operator/comparison/difference.ts";
import type { Needs } from "../../libs/operator/comparison/sides.ts";
import { explainHold } from "../../libs/service/holds.ts";
import { policyState } from "../../libs/state/layout.ts";
import type { Connections } from "./connections.ts";
import { count, formatBytes } from "./output.ts";
import { checkDistinct, checkSource } from "./preflight.ts";

// What `skep plan` and `skep verify` share.

const NAMES_SHOWN = 50;

async function isOnlyCutOff(connections: Connections, { name }: Policy): Promise<boolean> {
  return (await policyState(await connections.state(), name).failover.get())?.promotion.promotedAt === 0;
}

export async function connectForComparison(configured: Connections, policy: Policy): Promise<Needs> {
  const connections = configured.for(policy);
  const hold = await policyState(await connections.state(), policy.name).hold.get();
  if (hold && hold.kind !== "pause" && !(await isOnlyCutOff(connections, policy))) throw explainHold(policy.name, hold);
  const [source, target] = [await connections.metastore("source"), await connections.metastore("target")];
  await checkSource(connections.basics.config, source);
  await checkDistinct(source, target);
  return {
    ...connections.basics,
    source,
    target,
    state: await connections.state(),
    storage: await connections.storage(),
  };
}

export function describeAmount({ files, bytes }: Amount): string {
  return `${count(files, "file")}, ${formatBytes(bytes)}`;
}

export function listing<Item>(
  title: string,
  { items, more }: Capped<Item>,
  linesOf: (item: Item) => string[],
): string[] {
  if (items.length === 0) return [];
  const shown = items.slice(0, NAMES_SHOWN);
  const rest = items.length - shown.length + more;
  const lines = [...shown.flatMap(linesOf), ...(rest > 0 ? [`and ${rest} more: see --json`] : [])];
  return [`  ${title} (${items.length + more})`, ...lines.map((line) => `    ${line}`)];
}

export function withReason({ name, reason }: { name: string; reason: string }): string[] {
  return [`${name}: ${reason}`];
}

export function listForeign(foreign: Capped<{ name: string }>): string[] {
  return listing("only on the target, not the policy's, and left alone", foreign, ({ name }) => [name]);
}
