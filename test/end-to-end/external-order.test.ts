import { expect, onTestFinished, test } from "vitest";
import { externalTable } from "../support/catalog.ts";
import { deploy, hive } from "../support/end-to-end.ts";
import { hdfs, hdfsThrough, isRead } from "./support/hdfs.ts";
import { addDay } from "./support/plain-writes.ts";
import { RecordingProxy } from "./support/recording-proxy.ts";
import { expectRows, NO_SWEEPS } from "./support/shared-deployment.ts";
import { streamed } from "./support/stages.ts";

test.for([
  { externalOrder: "metadata-first", shown: [["day=mon"], ["day=mon", "day=tue"]] },
  { externalOrder: "data-first", shown: [[], ["day=mon"]] },
])("$externalOrder decides whether a partition shows before its files", async ({ externalOrder, shown }) => {
  const proxy = await RecordingProxy.open(hdfs.webhdfs);
  onTestFinished(() => proxy.close());
  const { skep, database, name } = await deploy({ ...NO_SWEEPS, externalOrder }, { storage: hdfsThrough(proxy) });
  const table = await hive.create(externalTable(name("days"), { partitionedBy: ["day"] }));
  const shownAtEachRead: string[][] = [];
  proxy.before = async (call) => {
    if (isRead(call, hive.info.roots.source))
      shownAtEachRead.push(await hive.metastores.target.partitionNames(name("days")));
  };

  await addDay(table, "mon");
  skep.start("run");
  await skep.wait();
  await addDay(table, "tue");
  await streamed(database);
  expect(shownAtEachRead).toEqual(shown);
  await expectRows(database, "days", ["1\tfirst\tmon", "1\tfirst\ttue"]);
});
