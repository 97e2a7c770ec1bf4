import { expect, test } from "vitest";
import { rebootstrapPolicy } from "../../../services/load-applier/teardown/rebootstrap.ts";
import { database, externalTable } from "../../support/catalog.ts";
import { BASE } from "../config/samples.ts";
import { deploy, nameOf } from "./deployment.ts";

const TABLES = { a: "hdfs://source/data/a", b: "hdfs://source/data/b" };

async function deployed() {
  const world = await deploy(TABLES);
  const { finish, needs } = world;
  const rebootstrap = (onSource = ["shop"], keepsFiles = false, target = needs.target) =>
    finish(rebootstrapPolicy({ ...needs, target }, world.policy, onSource, keepsFiles));
  const has = async (table: string) => (await world.storage.status(`${BASE}/data/${table}/first`)) !== undefined;
  return { ...world, rebootstrap, has };
}

test("a directory that another's table uses stays, as does that table", async () => {
  const { finish, has, needs, rebootstrap, replicaOf, wait } = await deployed();
  await needs.target.createDatabase(database("theirs"));
  await needs.target.createTable(externalTable({ database: "theirs", table: "t" }, { location: `${BASE}/data/b` }));
  await needs.target.createTable(externalTable(nameOf("stranger"), { location: "hdfs://target/elsewhere" }));
  await rebootstrap();
  expect([await has("a"), await has("b")]).toEqual([false, true]);
  expect(await needs.target.tableNames("shop")).toEqual(["stranger"]);
  await finish(wait());
  expect(await replicaOf("a")).toEqual({ first: "first" });
});

test("external files stay if that is asked for", async () => {
  const { has, needs, rebootstrap } = await deployed();
  await rebootstrap(["shop"], true);
  expect(await needs.target.database("shop")).toBeUndefined();
  expect(await has("a")).toBe(true);
});

test("a database that the source lacks is not dropped", async () => {
  const { needs, rebootstrap } = await deployed();
  expect(await rebootstrap([])).toEqual([]);
  expect((await needs.target.tableNames("shop")).sort()).toEqual(["a", "b"]);
});

test("one that is interrupted holds the policy until it is run again", async () => {
  const { finish, needs, pass, rebootstrap, replicaOf, wait } = await deployed();
  const dropTable: typeof needs.target.dropTable = (name, deleteData) =>
    name.table === "b" ? Promise.reject(new Error("Killed.")) : needs.target.dropTable(name, deleteData);
  await expect(rebootstrap(["shop"], false, { ...needs.target, dropTable })).rejects.toThrow("Killed.");
  await pass(5_000);
  expect(await needs.target.tableNames("shop")).toEqual(["b"]);
  expect((await needs.target.database("shop"))?.parameters?.has("repl.last.id")).toBe(false);
  await expect(finish(wait())).rejects.toThrow("skep rebootstrap main --yes");

  await rebootstrap();
  await finish(wait());
  expect([await replicaOf("a"), await replicaOf("b")]).toEqual([{ first: "first" }, { first: "first" }]);
});
