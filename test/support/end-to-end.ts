import { expect, onTestFinished } from "vitest";
import { Deployment } from "./deployment.ts";
import { sandbox } from "./sandbox.ts";
import { Warehouses } from "./warehouses.ts";

/** The test files of one worker share it, and it ends with that worker. */
export const hive = new Warehouses(sandbox);

/** A deployment that ends with the test, and an empty source database within its policy. */
export async function deploy(policy: object = {}, settings: object = {}) {
  const skep = new Deployment(sandbox, policy, settings);
  onTestFinished(async () => {
    await skep.close();
    await hive.abortTransactionsOf(skep.prefix);
  }, 60_000);
  const database = skep.prefix;
  await hive.sql("source", `create database ${database}`);
  return {
    skep,
    database,
    name: (table: string) => ({ database, table }),
    /** On the source, in that database. */
    sql: (...statements: string[]) => hive.sql("source", `use ${database}`, ...statements),
  };
}

/** Judges by SQL on both warehouses. Gives what both hold. */
export async function expectEqualWarehouses(database: string): Promise<Record<string, string[]>> {
  const [source, target] = await Promise.all([hive.contents("source", database), hive.contents("target", database)]);
  expect(target).toEqual(source);
  return target;
}
