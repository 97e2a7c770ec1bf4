import { expect, test, vi } from "vitest";
import { database, externalTable } from "../../support/catalog.ts";
import { BASE } from "../config/samples.ts";
import { deploy } from "./deployment.ts";

const NAME = { database: "old", table: "t" };
const ORIGINAL = "hdfs://source/data/t";

/** A replica as Hive's REPL LOAD leaves it, of a table with one file. */
async function loadedByHive({ location = `${BASE}/data/t`, ahead = 0n, isOnSource = true } = {}) {
  const world = await deploy({}, { databases: ["shop", "old"], adopt: true });
  const { source, storage, target } = world.needs;
  await storage.write(`${ORIGINAL}/file`, Buffer.from("rows"), { modifiedAt: 1 });
  if (isOnSource) {
    await source.createDatabase(database("old"));
    await source.createTable(externalTable(NAME, { location: ORIGINAL }));
  }
  const parameters = { "repl.last.id": String((await source.currentEventId()) + ahead) };
  await target.createDatabase(database("old", { parameters }));
  await target.createTable(externalTable(NAME, { location, parameters }));
  if (location !== ORIGINAL) await storage.write(`${location}/file`, Buffer.from("rows"), { modifiedAt: 2 });
  const ownerOfTable = async () => (await target.table(NAME))?.parameters?.get("skep.policy");
  return { ...world, ownerOfTable };
}

test("once the events after it have expired, it is taken over by comparison, and still nothing is copied", async () => {
  const { expireLog, finish, needs, ownerOfTable, storage, stored, wait } = await loadedByHive();
  await needs.source.createDatabase(database("unrelated"));
  await expireLog(await needs.source.currentEventId());
  await finish(wait());
  expect(await ownerOfTable()).toBe("main");
  expect(await storage.status(`${BASE}/data/t/file`)).toMatchObject({ modifiedAt: 1 });
  expect(await stored.totals.get()).toMatchObject({ files: 0 });
});

test("a rename since Hive's last load is followed, however lately the database was refused", async () => {
  const { finish, needs, stored, wait } = await loadedByHive();
  await needs.source.alterTable(NAME, { ...(await needs.source.table(NAME)), tableName: "renamed" });
  const dropTable = vi.spyOn(needs.target, "dropTable");
  await finish(wait());
  expect(await needs.target.tableNames("old")).toEqual(["renamed"]);
  expect(dropTable).not.toHaveBeenCalled();
  expect(await stored.totals.get()).toMatchObject({ files: 0 });
});

test.for([
  ["points at the source's own files", { location: ORIGINAL }, `lies in ${ORIGINAL}, outside ${BASE}`],
  ["is ahead of the source", { ahead: 100n }, "past the source's last event"],
] as const)("one that %s is left as it is, and named", async ([, options, reason]) => {
  const { finish, ownerOfTable, wait } = await loadedByHive(options);
  await expect(finish(wait())).rejects.toThrow(reason);
  expect(await ownerOfTable()).toBeUndefined();
});

test("one of a database that this source lacks is neither taken over nor dropped", async () => {
  const { finish, needs, ownerOfTable, state, stored, wait } = await loadedByHive({ isOnSource: false });
  await state.commit([stored.requests.set("adopt", { kind: "adopt", replicas: [{ database: "old", eventId: 1n }] })]);
  await finish(wait());
  expect(await needs.target.tableNames("old")).toEqual(["t"]);
  expect(await ownerOfTable()).toBeUndefined();
});
