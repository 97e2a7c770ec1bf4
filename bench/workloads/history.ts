import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { nameOf } from "../../libs/model/names.ts";
import type { Table } from "../../libs/model/objects.ts";
import { mapConcurrently } from "../../libs/support/async/concurrency.ts";
import { partition, plainManagedTable } from "../../test/support/catalog.ts";
import { alternate, type Bench, type Sample } from "../support/measure.ts";
import { Replicator } from "../support/replicator.ts";
import { newDatabase, range, Warehouse } from "../support/warehouse.ts";
import { COMMITS, TABLES } from "./beside-hive.ts";

const LAGS_PER_ROUND = 20;
const DAYS = range(5).map(String);
const WRITERS = 8;
const NO_BRAKE = { brake: "off", sweepEvery: "1h" };

interface Contest {
  workload: string;
  measure(skep: Replicator): Promise<Sample | Sample[]>;
  prepare?(): Promise<unknown>;
}

/** Two replicators on one database, of which one keeps no history. Only one reads the log at a time. */
async function compare(
  { hive, rounds, report }: Bench,
  database: string,
  contests: Contest[],
  check: (replica: string) => Promise<void>,
): Promise<void> {
  await using keeping = new Replicator(hive, database, NO_BRAKE);
  await using plain = new Replicator(hive, database, { ...NO_BRAKE, keepHistory: "off" });
  for (const skep of [keeping, plain]) await skep.bootstrap().then(() => skep.fallBehind());
  for (const { workload, measure, prepare } of contests) {
    const turn = (skep: Replicator) => async () => {
      const samples = await measure(skep);
      await skep.fallBehind();
      return samples;
    };
    // The first round is not counted: the processes and the servers are compiling their code.
    await alternate(1, [turn(keeping), turn(plain)], prepare);
    const [ours, beside] = await alternate(rounds, [turn(keeping), turn(plain)], prepare);
    report({
      workload,
      ours: { name: "With history", samples: ours },
      beside: { name: "keepHistory: off", samples: beside },
      goal: 1 / 1.1,
    });
  }
  for (const skep of [keeping, plain]) {
    await skep.catchUp();
    await check(skep.replica);
    assert.deepEqual(skep.dirtied(), []);
  }
}

async function commits(bench: Bench): Promise<void> {
  const { hive, size } = bench;
  const warehouse = await Warehouse.make(hive, TABLES * size);
  async function lags(skep: Replicator): Promise<Sample[]> {
    await skep.catchUp();
    const samples: Sample[] = [];
    while (samples.length < LAGS_PER_ROUND) {
      // So that commits fall all over the tailer's poll.
      await sleep(250 + Math.random() * 250);
      const commit = await warehouse.commit();
      const committedAt = performance.now();
      await warehouse.becomesVisible(skep.replica, commit);
      samples.push({ seconds: (performance.now() - committedAt) / 1000 });
    }
    return samples;
  }
  const contests: Contest[] = [
    {
      workload: `Backlog of ${COMMITS * size} commits`,
      measure: (skep) => skep.catchUp(),
      prepare: () => warehouse.commitMany(COMMITS * size),
    },
    { workload: "Commit to visible", measure: lags },
  ];
  await compare(bench, warehouse.database, contests, (replica) => warehouse.check(replica));
}

/** Each of these takes a file from the replica, which is when the history has most to do. */
async function overwrites(bench: Bench): Promise<void> {
  const { hive, size } = bench;
  const database = await newDatabase(hive);
  let round = 0;
  const fileOf = ({ sd }: Table, day: string, number: number): string => `${sd?.location}/day=${day}/${number}`;
  const tables = await mapConcurrently(range(Math.ceil(TABLES * size)), WRITERS, async (index) => {
    const table = await hive.create(plainManagedTable({ database, table: `t${index}` }, { partitionedBy: ["day"] }));
    for (const day of DAYS) await hive.write(fileOf(table, day, round), `${round},row\n`);
    await hive.metastores.source.addPartitions(
      nameOf(table),
      DAYS.map((day) => partition(table, [day])),
    );
    return table;
  });
  async function prepare(): Promise<void> {
    round++;
    for (const day of DAYS) {
      await mapConcurrently(tables, WRITERS, async (table) => {
        await hive.storage.remove(fileOf(table, day, round - 1));
        await hive.write(fileOf(table, day, round), `${round},row\n`);
        await hive.writers.source.fireInsert(nameOf(table), [day], [fileOf(table, day, round)], true);
      });
    }
  }
  async function check(replica: string): Promise<void> {
    const expected = DAYS.map((day) => `day=${day}/${round}`);
    for (const { tableName: table } of tables)
      assert.deepEqual(await hive.files("target", { database: replica, table }), expected);
  }
  const workload = `Backlog of ${tables.length * DAYS.length} overwrites of partitions`;
  await compare(bench, database, [{ workload, measure: (skep) => skep.catchUp(), prepare }], check);
}

export async function historyCost(bench: Bench): Promise<void> {
  await commits(bench);
  await overwrites(bench);
}
