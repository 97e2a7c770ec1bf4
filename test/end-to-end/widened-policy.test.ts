import { expect, test } from "vitest";
import { insertOnlyTable } from "../support/catalog.ts";
import { expectEqualWarehouses, hive } from "../support/end-to-end.ts";
import { targetEventsAfter } from "./support/evidence.ts";
import { insertRow } from "./support/plain-writes.ts";
import { shareDeployment } from "./support/shared-deployment.ts";

const { skep, database, name, createExternal } = shareDeployment({ exclude: "external_.*" });

test("external tables that join a policy later arrive as they are by then, beside the others' writes", async () => {
  const start = await hive.metastores.target.currentEventId();
  const ledger = await hive.create(insertOnlyTable(name("ledger")));
  await hive.insert(ledger, "1,first\n");
  for (const table of ["external_old", "external_dropped"])
    await insertRow(await createExternal(table), null, 1, "old");
  await skep.sync();
  expect(await hive.sql("target", `show tables in ${database}`)).toEqual(["ledger"]);

  await hive.metastores.source.dropTable(name("external_dropped"), false);
  await insertRow(await createExternal("external_new"), null, 2, "new");
  await hive.insert(ledger, "2,second\n");
  skep.configure();
  await skep.sync();
  expect(await expectEqualWarehouses(database)).toEqual({
    external_new: ["2\tnew"],
    external_old: ["1\told"],
    ledger: ["1\tfirst", "2\tsecond"],
  });
  expect(await targetEventsAfter(start, database)).not.toContain("CREATE_TABLE external_dropped");
});
