import { expect, test } from "vitest";
import { externalTable, insertOnlyTable } from "../support/catalog.ts";
import { deploy, expectEqualWarehouses, hive } from "../support/end-to-end.ts";
import { eventually } from "../support/warehouses.ts";

async function deployed(policy: object = {}) {
  const deployment = await deploy(policy);
  const { name, skep } = deployment;
  const notes = await hive.create(insertOnlyTable(name("notes")));
  await hive.insert(notes, "1,first\n");
  const logs = await hive.create(externalTable(name("logs")));
  await hive.write(`${logs.sd?.location}/one`, "1,one\n");
  skep.start("run");
  await skep.wait();
  return { ...deployment, notes, logs };
}

test("a paused policy changes nothing until it is resumed; a rebootstrap then starts from nothing", async () => {
  const { skep, database, name, notes } = await deployed();
  await skep.report("pause");
  await hive.insert(notes, "2,during the pause\n");
  await eventually("the tailer to read on", async () => {
    const { watermarks, running } = await skep.status();
    return watermarks.tailed !== watermarks.dumped && running.loadApplier;
  });
  expect(await skep.status()).toMatchObject({ phase: "paused" });
  expect(await skep.run("wait")).toMatchObject({ code: 1, stderr: expect.stringContaining("skep resume main") });
  expect(await hive.rows("target", `${database}.notes`)).toEqual(["1\tfirst"]);
  expect(await skep.report("resume")).toEqual({ policy: "main", wasPaused: true, released: null });
  await skep.wait();
  expect((await expectEqualWarehouses(database)).notes).toHaveLength(2);

  // Damage that no comparison of lengths and times would find.
  const file = `${await hive.locationOf("target", name("logs"))}/one`;
  const modifiedAt = (await hive.storage.status(file))?.modifiedAt;
  await hive.storage.write(file, Buffer.from("9,bad\n"), { modifiedAt });
  const open = await hive.begin(notes);
  await hive.writeDelta(open, notes, "3,open\n");
  const [replay] = await eventually("the replay", async () => {
    const replays = await hive.replays(skep.prefix);
    return replays.length > 0 && replays;
  });

  expect(await skep.run("rebootstrap")).toMatchObject({
    code: 2,
    stderr: expect.stringContaining(`${database} (2 tables)`),
  });
  expect(await skep.report("rebootstrap", "--yes")).toEqual({
    policy: "main",
    dropped: [{ name: database, tables: 2 }],
  });
  expect(await hive.replays(skep.prefix)).not.toContain(replay);
  await hive.writers.source.commit(open);
  await skep.wait();
  expect(await expectEqualWarehouses(database)).toMatchObject({ logs: ["1\tone"], notes: { length: 3 } });
  expect((await skep.run("history")).stdout).toMatch(
    /bootstrap +succeeded .* 2 tables\n +An operator asked for a rebootstrap/,
  );
});

test("on a schedule, each cycle brings what was written since the last, and it is verified", async () => {
  const { skep, database, notes, logs } = await deployed({ schedule: "3s", verify: { schedule: "2s" } });
  await hive.write(`${logs.sd?.location}/two`, "2,two\n");
  await hive.insert(notes, "2,second\n");
  const written = Date.now();
  const cycles = await eventually("a later cycle", async () => {
    const { cycles } = await skep.report("history");
    return cycles[0].state === "succeeded" && Date.parse(cycles[0].startedAt) > written && cycles;
  });
  expect(await expectEqualWarehouses(database)).toMatchObject({ logs: { length: 2 }, notes: { length: 2 } });
  const { verification } = await eventually("a verification", async () => {
    const status = await skep.status();
    return status.verification !== null && status;
  });
  expect(verification).toMatchObject({ tables: 2, drifted: 0 });
  expect(cycles.at(-1)).toMatchObject({ type: "bootstrap", tables: 2, load: { files: 2 } });
  expect(cycles.reduce((sum: number, { load }: { load: { files: number } }) => sum + load.files, 0)).toBe(4);
});
