import { expect, onTestFinished, test } from "vitest";
import { parseUri } from "../../libs/storage/uri.ts";
import { startProxy } from "../contract/bus-state-proxy.ts";
import { deploy, hive } from "../support/end-to-end.ts";
import { loseSourceUnderLoad } from "../support/lost-source.ts";
import { hdfs, hdfsThrough } from "./support/hdfs.ts";
import { RecordingProxy } from "./support/recording-proxy.ts";

test("a source that is cut off under load leaves whole transactions, and a report that proves right", async () => {
  const { hostname, port } = new URL(hive.info.metastores.source);
  const [metastore, storage] = [
    await startProxy(hostname, Number(port), () => ({ request() {}, answer: (data) => data })),
    await RecordingProxy.open(hdfs.webhdfs),
  ];
  onTestFinished(async () => {
    storage.close();
    await metastore.stop();
  });
  const { skep } = await deploy(
    {},
    { source: { metastore: `thrift://127.0.0.1:${metastore.port}` }, storage: hdfsThrough(storage) },
  );
  const { lost } = await loseSourceUnderLoad(hive, skep, {
    afterCommits: 20,
    async strike() {
      storage.hangsUpOn = ({ path }) => path.startsWith(`${parseUri(hive.info.roots.source).path}/`);
      metastore.setMode("refuse");
    },
    async recover() {
      storage.hangsUpOn = undefined;
      metastore.setMode("pass");
    },
  });
  expect(lost).toBeGreaterThan(0);
});
