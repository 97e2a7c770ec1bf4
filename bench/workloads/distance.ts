import { LongLink } from "../support/long-link.ts";
import { alternate, type Bench, type Sample } from "../support/measure.ts";
import { Replicator } from "../support/replicator.ts";
import { Warehouse } from "../support/warehouse.ts";
import { COMMITS, TABLES } from "./beside-hive.ts";

const ROUND_TRIP_MS = 50;

/** All of Skep stands at the target's site, where it outlives the source. Both series go through the link. */
export async function distance({ hive, rounds, size, report }: Bench): Promise<void> {
  const warehouse = await Warehouse.make(hive, TABLES * size);
  using link = new LongLink();
  await using skep = new Replicator(hive, warehouse.database, {}, await link.settingsFor(hive.info));
  await skep.bootstrap();
  const backlog = (roundTripMs: number) => async (): Promise<Sample> => {
    await skep.fallBehind();
    await warehouse.commitMany(COMMITS * size);
    link.roundTripMs = roundTripMs;
    return skep.catchUp();
  };
  await backlog(0)();
  const [far, near] = await alternate(rounds, [backlog(ROUND_TRIP_MS), backlog(0)]);
  await warehouse.check(skep.replica);
  report({
    workload: `Backlog of ${COMMITS * size} commits, with the source ${ROUND_TRIP_MS} ms away`,
    ours: { name: "Skep", samples: far },
    beside: { name: "With no delay", samples: near },
    goal: 1 / 2,
  });
}
