import { afterAll, beforeAll, expect } from "vitest";
import type { PolicyStatus } from "../../../libs/control/status.ts";
import type { Table } from "../../../libs/model/objects.ts";
import { parseUri } from "../../../libs/support/uri.ts";
import { database as databaseNamed, externalTable, type TableOptions } from "../../support/catalog.ts";
import { Deployment } from "../../support/deployment.ts";
import { hive } from "../../support/end-to-end.ts";
import { eventually } from "../../support/warehouses.ts";

/** Only `skep wait` then sweeps, so whatever arrives without it came by the stream. */
export const NO_SWEEPS = { sweepEvery: "1h" };

/** A deployment, not yet started, and an empty source database, for all the tests of a file or a suite. */
export function shareDeployment(policy: object = {}, settings: object = {}) {
  const skep = new Deployment(hive.info, { ...NO_SWEEPS, ...policy }, settings);
  const database = skep.prefix;
  const name = (table: string) => ({ database, table });
  beforeAll(() => hive.metastores.source.createDatabase(databaseNamed(database)));
  afterAll(async () => {
    await skep.close();
    await hive.abortTransactionsOf(skep.prefix);
  });
  return {
    skep,
    database,
    name,
    /** A directory on the source's HDFS, outside its warehouse. */
    elsewhere: `${hive.info.roots.source}/elsewhere/${database}`,
    onTarget: (location = "") => skep.baseDirectory + parseUri(location).path,
    sql: (...statements: string[]) => hive.sql("source", `use ${database}`, ...statements),
    createExternal: (table: string, options?: TableOptions): Promise<Table> =>
      hive.create(externalTable(name(table), options)),
  };
}

/** Judges by SQL on both warehouses. */
export async function expectRows(database: string, table: string, rows: string[]): Promise<void> {
  const name = `${database}.${table}`;
  const [source, target] = await Promise.all([hive.rows("source", name), hive.rows("target", name)]);
  expect({ source, target }).toEqual({ source: rows, target: rows });
}

export function appears(uri: string): Promise<unknown> {
  return eventually(uri, () => hive.storage.status(uri));
}

/** Waits until `skep status` gives such a reason for the table being dirty or incomplete. */
export async function expectTrouble(skep: Deployment, table: string, reason: RegExp): Promise<void> {
  const reasons = async (): Promise<string> => {
    const { dirty, incomplete }: PolicyStatus = await skep.status();
    return [...dirty, ...incomplete].flatMap((one) => (one.name.endsWith(`.${table}`) ? one.reason : [])).join("\n");
  };
  await expect.poll(reasons, { timeout: 60_000, interval: 250 }).toMatch(reason);
}

/** Waits until no table is dirty or incomplete. `skep wait` would give up on one whose next try is still to come. */
export async function recovered(skep: Deployment): Promise<void> {
  const troubles = async () => {
    const { dirty, incomplete }: PolicyStatus = await skep.status();
    return [...dirty, ...incomplete];
  };
  await expect.poll(troubles, { timeout: 90_000, interval: 250 }).toEqual([]);
}
