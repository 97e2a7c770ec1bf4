import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { insertOnlyTable } from "../support/catalog.ts";
import { EMBEDDED } from "../support/deployment.ts";
import { deploy, expectEqualWarehouses, hive } from "../support/end-to-end.ts";
import { streamed } from "./support/stages.ts";

test("without Kafka and Redis it syncs, runs, obeys a second process, and goes on after SIGKILL", async () => {
  const { skep, database, name } = await deploy({}, { ...EMBEDDED, leaseTimeout: "2s" });
  const store = join(skep.directory, ".skep");
  expect(readFileSync(skep.configFile, "utf8")).not.toMatch(/kafka|redis/);
  const notes = await hive.create(insertOnlyTable(name("notes")));
  await hive.insert(notes, "1,synced\n");

  expect((await skep.status()).running).toEqual({ tailer: false, dumpWriter: false, loadApplier: false });
  expect(existsSync(store)).toBe(false);
  await skep.sync();
  expect(await hive.rows("target", `${database}.notes`)).toEqual(["1\tsynced"]);

  const running = skep.start("run");
  await hive.insert(notes, "2,streamed\n");
  await streamed(database);
  expect((await skep.status()).running).toEqual({ tailer: true, dumpWriter: true, loadApplier: true });

  const [path] = await hive.files("target", name("notes"));
  await hive.storage.remove(`${await hive.locationOf("target", name("notes"))}/${path}`);
  await skep.report("resync", "--table", `${database}.notes`);
  await skep.wait();
  expect(await hive.rows("target", `${database}.notes`)).toEqual(["1\tsynced", "2\tstreamed"]);

  await hive.insert(notes, "3,under way\n");
  await running.stop("SIGKILL");
  await hive.insert(notes, "4,while dead\n");
  await skep.sync();
  expect((await expectEqualWarehouses(database)).notes).toHaveLength(4);

  rmSync(store, { recursive: true });
  await hive.insert(notes, "5,with no store\n");
  await skep.sync();
  expect((await expectEqualWarehouses(database)).notes).toHaveLength(5);
  expect((await skep.status()).progress.filesCopied).toBeLessThanOrEqual(1);
});
