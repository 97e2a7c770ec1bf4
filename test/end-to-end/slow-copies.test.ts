import { afterAll, beforeAll, expect, test } from "vitest";
import { hive } from "../support/end-to-end.ts";
import { eventually } from "../support/warehouses.ts";
import { askHdfs, hdfs, hdfsThrough, isRead } from "./support/hdfs.ts";
import { insertRow } from "./support/plain-writes.ts";
import { RecordingProxy } from "./support/recording-proxy.ts";
import { appears, shareDeployment } from "./support/shared-deployment.ts";

/** At the cap this takes longer than a test may, so it ends only once the cap is lifted. */
const LARGE = Buffer.alloc(40_000_000, "0,bulk\n");

const proxy = await RecordingProxy.open(hdfs.webhdfs);
afterAll(() => proxy.close());
const { skep, database, name, elsewhere, onTarget, createExternal } = shareDeployment(
  {},
  { storage: hdfsThrough(proxy), bandwidth: "100kB/s" },
);
const scratch = `${skep.baseDirectory}/.skep-scratch`;
let services: ReturnType<typeof skep.startServices>;

const readsOf = (uri: string): number => proxy.calls.filter((call) => isRead(call, uri)).length;
const filesInScratch = async (): Promise<number> =>
  (await askHdfs("GET", scratch, { op: "GETCONTENTSUMMARY" })).ContentSummary.fileCount;

async function expectArrival(uri: string): Promise<void> {
  await appears(onTarget(uri));
  const checksumOf = (file: string) => askHdfs("GET", file, { op: "GETFILECHECKSUM" });
  expect(await checksumOf(onTarget(uri))).toEqual(await checksumOf(uri));
}

beforeAll(async () => {
  await hive.storage.write(`${elsewhere}/large/first`, LARGE);
  await createExternal("large", { location: `${elsewhere}/large` });
});

test("an insert arrives while a bootstrap is still copying, which ends once the cap is lifted", async () => {
  const live = await createExternal("live");
  services = skep.startServices();
  await eventually("the large copy", async () => readsOf(`${elsewhere}/large`) > 0);
  await eventually("the small table", () => hive.metastores.target.table(name("live")));
  await appears(onTarget(await insertRow(live, null, 1, "urgent")));
  expect(await hive.rows("target", `${database}.live`)).toEqual(["1\turgent"]);
  expect(await hive.storage.status(onTarget(`${elsewhere}/large/first`))).toBeUndefined();

  expect(await skep.report("throttle", "off")).toEqual({ bytesPerSecond: null, from: "throttle" });
  await expectArrival(`${elsewhere}/large/first`);
  await skep.wait();
});

test("throttle shows the cap, changes it, goes back to the config's, and refuses what is no rate", async () => {
  await skep.report("throttle", "2MB/s");
  expect(await skep.report("throttle")).toEqual({ bytesPerSecond: 2_000_000, from: "throttle" });
  expect((await skep.run("throttle", "default")).stdout).toMatch(/a cap of .*\/s together, as in the config/);
  expect(await skep.run("throttle", "fast")).toMatchObject({ code: 2, stderr: expect.stringContaining("50MB/s") });
});

test("a killed copier's file is copied by another, and its scratch space goes", async () => {
  await skep.report("throttle", "default");
  const location = `${elsewhere}/interrupted`;
  await hive.storage.write(`${location}/file`, LARGE);
  await createExternal("interrupted", { location });
  await eventually("the copy", async () => readsOf(location) > 0 && (await filesInScratch()) > 0);

  await services["external-table-copier"].stop("SIGKILL");
  const killedAt = performance.now();
  skep.start("run", "external-table-copier");
  await eventually("the second copy", async () => readsOf(location) > 1);
  console.info(`The work moved in ${((performance.now() - killedAt) / 1000).toFixed(1)} s.`);
  expect(await hive.storage.status(onTarget(`${location}/file`))).toBeUndefined();

  await skep.report("throttle", "off");
  await expectArrival(`${location}/file`);
  await expect.poll(filesInScratch, { timeout: 60_000 }).toBe(0);
});
