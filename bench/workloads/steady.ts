import { availableParallelism } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { decodeNotification } from "../../libs/catalog/hive/events/decode.ts";
import type { MetastoreReader } from "../../libs/catalog/metastore.ts";
import { chunksOf } from "../../libs/support/async/concurrency.ts";
import type { Bench } from "../support/measure.ts";
import { Replicator } from "../support/replicator.ts";
import { rounded } from "../support/results.ts";
import { median, percentile } from "../support/statistics.ts";
import { watchCpu } from "../support/usage.ts";
import { Warehouse } from "../support/warehouse.ts";
import { TABLES } from "./beside-hive.ts";

const EVENTS_PER_COMMIT = 3;
const SECONDS = 600;
/** At the same rate, for Java to compile what it needs, and for Node's heaps to reach their working size. */
const WARM_UP_COMMITS = 7_200;
const POLL_MS = 50;
const USAGE_EVERY_MS = 2_000;
const PARTS_SHOWN = 20;
/** Memory counts as flat if no service's median grows more than this from the second quarter of the run to the last. */
const FLAT_GROWTH = 1.1;

/** Notes when each write turns up in the target's own log, which takes one call for all of them. */
class Arrivals {
  readonly times = new Map<string, number>();
  private readonly open = new Map<bigint, string>();

  constructor(
    private readonly target: MetastoreReader,
    private position: bigint,
  ) {}

  async read(): Promise<void> {
    for (const { id, body } of (await this.target.notifications(this.position, 1000)).map(decodeNotification)) {
      this.position = id;
      if (body.kind === "AllocateWriteIds")
        for (const { transaction, writeId } of body.allocations)
          this.open.set(transaction, `${body.name.table} ${writeId}`);
      if (body.kind === "CommitTransaction") this.times.set(this.open.get(body.transaction) ?? "", performance.now());
    }
  }
}

/** On a timetable, so that a slow source does not lower the rate. Gives each write, with the time of its commit. */
async function commitSteadily(warehouse: Warehouse, perSecond: number, total: number): Promise<[string, number][]> {
  const commits: Promise<[string, number]>[] = [];
  for (const startedAt = performance.now(); commits.length < total; ) {
    await sleep(startedAt + (commits.length * 1000) / perSecond - performance.now());
    commits.push(warehouse.commit().then(({ table, writeId }) => [`${table} ${writeId}`, performance.now()]));
  }
  return Promise.all(commits);
}

export async function steadyRate({ hive, size, report }: Bench, eventsPerSecond: number): Promise<void> {
  const commitsPerSecond = eventsPerSecond / EVENTS_PER_COMMIT;
  const { target } = hive.metastores;
  const warehouse = await Warehouse.make(hive, TABLES * size);
  await using skep = new Replicator(hive, warehouse.database);
  await skep.bootstrap();
  await commitSteadily(warehouse, commitsPerSecond, Math.round(WARM_UP_COMMITS * size));
  await skep.becomeLevel();

  const arrivals = new Arrivals(target, await target.currentEventId());
  let isWatching = true;
  const watching = (async () => {
    for (; isWatching; await sleep(POLL_MS)) await arrivals.read();
    await arrivals.read();
  })();

  const total = Math.round(commitsPerSecond * SECONDS * size);
  const cpu = watchCpu(hive.info.directory);
  const usages = [skep.usage()];
  const sampling = setInterval(() => usages.push(skep.usage()), USAGE_EVERY_MS);
  const startedAt = performance.now();
  const committed = await commitSteadily(warehouse, commitsPerSecond, total).finally(() => clearInterval(sampling));
  const seconds = (performance.now() - startedAt) / 1000;
  const used = cpu();
  await skep.becomeLevel();
  const levelAt = performance.now();
  isWatching = false;
  await watching;
  await warehouse.check(skep.replica);

  // A resync leaves no commit in the target's log, so its writes count as late as they can have been.
  const lags = committed.map(([write, at]) => (arrivals.times.get(write) ?? levelAt) - at);
  const byResync = committed.filter(([write]) => !arrivals.times.has(write)).length;
  const worst = chunksOf(lags, Math.ceil(total / PARTS_SHOWN)).map((part) => rounded(Math.max(...part) / 1000));
  console.log(`The worst lag in each twentieth of the run: ${worst.join(" ")}`);
  const p99 = percentile(lags, 0.99) / 1000;
  const quarters = chunksOf(usages, Math.ceil(usages.length / 4));
  const memory = Object.keys(skep.usage()).map((name) => {
    const [from = 0, to = 0] = [quarters[1], quarters.at(-1)].map((some = []) =>
      median(some.map((usage) => usage[name]?.megabytes ?? 0)),
    );
    return [name, from, to] as const;
  });
  // The source's HDFS is also the target's, so that server's part of the load is not in this.
  const loadShare = ((used.benchmark ?? 0) + (used["source-metastore"] ?? 0)) / (seconds * availableParallelism());
  report({
    workload: `${rounded((EVENTS_PER_COMMIT * total) / seconds)} events a second for ${Math.round(seconds)} s, whose writer and source metastore take ${Math.round(100 * loadShare)}% of the cores`,
    ours: {
      name: "Lag",
      samples: lags.map((lag, index) => ({ seconds: lag / 1000, cpu: index === 0 ? used : undefined })),
    },
    checks: [
      [`p99 under 1 s (${rounded(p99)})`, p99 < 1],
      [[`no commit by resync (${byResync})`, ...skep.dirtied()].join("; "), byResync === 0],
      [
        `flat memory (MB in the second quarter and the last: ${memory.map(([name, from, to]) => `${name} ${from}, ${to}`).join("; ")})`,
        memory.every(([, from, to]) => to <= from * FLAT_GROWTH),
      ],
    ],
  });
}
