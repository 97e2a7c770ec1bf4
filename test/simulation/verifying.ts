// Verifies again and again while a history plays, and then damages the replica and has it repaired.

import type { Needs } from "../../libs/comparison/sides.ts";
import type { Policy } from "../../libs/config/config.ts";
import { listFiles } from "../../libs/storage/manifests.ts";
import { planPolicy } from "../../libs/verify/plan.ts";
import { awaitRepair, requestRepair } from "../../libs/verify/repair.ts";
import { type Drift, verifyPolicy } from "../../libs/verify/verify.ts";
import { Random } from "../support/random.ts";
import { allTables } from "./actions/choices.ts";
import { historyOf } from "./history.ts";
import { checkConverged } from "./promises.ts";
import { placesOf } from "./reader.ts";
import { type Observer, simulate } from "./simulate.ts";
import { STRANGER, type World } from "./world.ts";

/** After these the replica may really have drifted for a while. */
const DAMAGING = ["backUpOrRestore", "abortReplay", "freeze"];
const MAX_VERIFICATIONS = 20;
const signal = new AbortController().signal;

export interface Seen {
  verifications: number;
  lagging: number;
  unknown: number;
  repairs: number;
}

/** Each call takes a while, so that the users and the services come between any two readings. */
function needsOf(world: World, random: Random): [Needs, Policy] {
  const slowed = <Service extends object>(service: Service): Service =>
    new Proxy(service, {
      get(_, name) {
        const method = Reflect.get(service, name) as ((...parameters: unknown[]) => unknown) | undefined;
        if (!method || name === "read" || name === "listInPages" || name === "traitsOf") return method;
        return (...parameters: unknown[]) =>
          world.timeline.sleep(random.pick([1, 2, 5, 40])).then(() => method(...parameters));
      },
    });
  const { config, clock, hives } = world;
  const [source, target] = [slowed(hives.source.metastore), slowed(hives.target.metastore)];
  return [
    { config, clock, source, target, state: slowed(world.state), storage: slowed(world.storage) },
    config.policies[0] as Policy,
  ];
}

async function damageAndRepair(world: World, random: Random, seen: Seen): Promise<void> {
  const { storage } = world;
  const tables = (await allTables(world, "target")).filter(
    ({ dbName, sd }) => dbName !== STRANGER.database && sd?.location,
  );
  const table = random.pick(tables);
  const place = table && random.pick(await placesOf(world, "target", table));
  if (!place || !(await storage.status(place.location))) return;
  const file = random.pick((await listFiles(storage, place.location)).filter(({ path }) => !/(^|\/)[._]/.test(path)));
  if (!file) return;
  world.isDisturbed = true;
  const uri = `${place.location}/${file.path}`;
  await storage.write(uri, Buffer.from(`${"x".repeat(file.length - 1)}\n`), {
    modifiedAt: await storage.givenTime(uri),
  });

  const [needs, policy] = needsOf(world, random);
  const drifts: Drift[] = [];
  const verify = () => verifyPolicy(needs, policy, { signal, checksums: true, onDrift: (drift) => drifts.push(drift) });
  let report = await verify();
  // While a sweep has the table in hand, any difference is called lag, and an operator would look again.
  for (let tries = 1; report.outcome === "lagging" && tries < MAX_VERIFICATIONS; tries++) report = await verify();
  // What a compaction made cannot be compared, and the report says that there is some.
  if (drifts.length === 0 && report.compared.compacted > 0) return;
  await requestRepair(needs, policy, drifts);
  const repair = await awaitRepair(needs, policy, drifts, { signal, checksums: true });
  if (!repair.isMended) world.fail(`${uri} was not fixed: ${JSON.stringify(repair)}`);
  await checkConverged(world, `after ${uri} was damaged and ${drifts.length} repaired`);
  seen.repairs += drifts.length;
}

function observer(seen: Seen): Observer {
  return (world) => {
    const random = new Random(world.conditions.seed);
    let isAtRest = false;
    const verifying = (async () => {
      while (!isAtRest) {
        const { exclude } = world;
        const { counts, findings, problems } = await verifyPolicy(...needsOf(world, random), {
          signal,
          checksums: random.chance(0.5),
        });
        // A rebalance on the target is real drift, until a sweep or a delete finds it.
        const mayDrift = exclude !== world.exclude || world.reached.has("a rebalance on the target");
        if (counts.drift > 0 && !mayDrift) world.fail(`False drift: ${JSON.stringify(findings.items)}`);
        seen.verifications++;
        seen.lagging += Math.sign(counts.lag);
        if (problems.length === 0) seen.unknown += Math.sign(counts.unknown);
        await world.timeline.sleep(random.below(300));
      }
    })().catch((error) => world.fail(`The verification failed: ${error.stack}`));

    return async () => {
      isAtRest = true;
      await verifying;
      const report = await verifyPolicy(...needsOf(world, random), { signal, checksums: true });
      if (report.outcome !== "equal")
        return world.fail(`At rest: ${JSON.stringify([report.findings, report.lagging])}`);
      const { steps } = await planPolicy(...needsOf(world, random), signal);
      if (steps.items.length > 0) return world.fail(`The plan at rest: ${JSON.stringify(steps.items)}`);
      await damageAndRepair(world, random, seen);
    };
  };
}

/** Gives the failure and the story that led to it, if there was one. */
export async function simulateVerifying(seed: number, seen: Seen): Promise<string | undefined> {
  const { conditions, steps } = historyOf(seed);
  const history = {
    conditions: { ...conditions, losses: 0 },
    steps: steps.filter(({ kind }) => !DAMAGING.includes(kind)),
  };
  const { failure, story } = await simulate(history, undefined, observer(seen));
  return failure && [`Seed ${seed}: ${failure}`, ...story].join("\n");
}
