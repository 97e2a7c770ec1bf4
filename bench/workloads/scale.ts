import type { Bench, Sample } from "../support/measure.ts";
import { Replicator } from "../support/replicator.ts";
import { PARTITIONS_EACH, Warehouse } from "../support/warehouse.ts";
import { COMMITS, TABLES } from "./beside-hive.ts";

const TIMES = 10;
const MOST_SLOWDOWN = 1.1;
const MOST_MEGABYTES = 400;

/** The large run takes minutes, so there is one. A first run of the usual size warms the servers, and is not counted. */
export async function tenTimes({ hive, rounds, size, report }: Bench): Promise<void> {
  let peaks: [string, number][] = [];
  const run = async (times: number): Promise<Sample[]> => {
    const warehouse = await Warehouse.make(hive, TABLES * size * times);
    await using skep = new Replicator(hive, warehouse.database);
    const bootstrap = await skep.bootstrap();
    await skep.fallBehind();
    await warehouse.commitMany(COMMITS * size * times);
    const backlog = await skep.catchUp();
    peaks = Object.entries(skep.usage()).map(([name, { peakMegabytes }]) => [name, peakMegabytes]);
    await warehouse.check(skep.replica);
    return [bootstrap, backlog];
  };
  await run(1);
  const usual: Sample[][] = [];
  while (usual.length < rounds) usual.push(await run(1));
  const large = await run(TIMES);
  const workloads = [
    `Bootstrap of ${TABLES * size * TIMES * PARTITIONS_EACH} partitions`,
    `Backlog of ${COMMITS * size * TIMES} commits`,
  ];
  const memory: [string, boolean] = [
    `each service under ${MOST_MEGABYTES} MB (${peaks.map((peak) => peak.join(" ")).join(", ")})`,
    peaks.every(([, megabytes]) => megabytes < MOST_MEGABYTES),
  ];
  for (const [index, workload] of workloads.entries()) {
    report({
      workload,
      ours: { name: "Skep", samples: large.slice(index, index + 1) },
      beside: {
        name: `${TIMES} times the time of the usual size`,
        samples: usual.map((samples) => ({ seconds: (samples[index]?.seconds ?? 0) * TIMES })),
      },
      goal: 1 / MOST_SLOWDOWN,
      checks: index === 1 ? [memory] : [],
    });
  }
}
