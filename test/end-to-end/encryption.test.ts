import { afterAll, expect, onTestFinished, test } from "vitest";
import { loadConfig } from "../../libs/config/load-config.ts";
import { sandboxConfig } from "../../libs/sandbox/config.ts";
import { listFiles } from "../../libs/storage/manifests.ts";
import { openStorage } from "../../libs/storage/open-storage.ts";
import { externalTable, insertOnlyTable } from "../support/catalog.ts";
import { deploy, hive } from "../support/end-to-end.ts";
import { nativeHdfsStorage } from "../support/hdfs-storages.ts";
import { createZone, manyRows, onOwnHdfs, resyncsIn, startEncryptingHdfs } from "./support/zones.ts";

const { result: own, stop } = await startEncryptingHdfs();
afterAll(stop);

test("files from an encryption zone go only to another, unless the policy allows it", async () => {
  for (const zone of ["/secret", "/safe"]) await createZone(own, own.uri + zone, "one");
  const { skep, database, name } = await deploy();
  const storage = { ...sandboxConfig(hive.info).storage, [own.uri]: { webhdfs: own.webhdfs, user: own.user } };
  skep.configure({}, { storage });
  const files = openStorage(loadConfig(skep.configFile).storage);
  onTestFinished(() => files.close());
  await files.write(`${own.uri}/secret/t/rows`, Buffer.from("1,secret\n"));
  await hive.create(externalTable(name("t"), { location: `${own.uri}/secret/t` }));
  // Hadoop's own protocol would read cipher text, and write plain text.
  const native = nativeHdfsStorage(own.uri, { webhdfs: [], user: own.user });
  onTestFinished(() => native.close());
  await expect(native.read(`${own.uri}/secret/t/rows`).next()).rejects.toThrow(
    "encryption zone, for which Skep needs WebHDFS",
  );
  await expect(native.write(`${own.uri}/safe/rows`, Buffer.from("x"))).rejects.toThrow("encryption zone");
  expect(await native.list(`${own.uri}/safe`)).not.toContainEqual(expect.objectContaining({ name: "rows" }));

  expect(await skep.run("doctor")).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/are encrypted, and their copies\s+would not be/),
  });
  expect(await skep.run("sync")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("is encrypted, and its copy would not be"),
  });
  expect((await listFiles(files, skep.baseDirectory)).filter(({ length }) => length > 0)).toEqual([]);

  skep.configure({ externalBaseDir: `${own.uri}/safe/replica` }, { storage });
  await skep.sync();
  const answer = await fetch(
    `${own.webhdfs}/webhdfs/v1/safe/replica/secret/t/rows?op=GETFILESTATUS&user.name=${own.user}`,
  );
  expect(await answer.json()).toMatchObject({ FileStatus: { encBit: true, length: 9 } });

  skep.configure({ allowUnencrypted: true }, { storage });
  await skep.sync();
  expect(await hive.rows("target", `${database}.t`)).toEqual(["1\tsecret"]);

  // As the first release left it.
  skep.configure({}, { storage });
  expect(await skep.run("verify")).toMatchObject({
    code: 1,
    stdout: expect.stringContaining("encrypted on the source, and not on the target"),
  });
  expect((await skep.run("sync")).code).toBe(1);
});

test("rows go from zones into zones below the policy's roots, a large file too, and each copy stays under its key", async () => {
  const { skep, database, name, sql } = await deploy();
  const { configure, files, insert, keysBelow, moveDatabase, replicaOf, source, target, write } = onOwnHdfs(
    own,
    hive,
    skep,
  );
  onTestFinished(() => files.close());
  configure({}, { pieceSize: "5MiB" });
  // For the external tables a zone, with one of them in a zone of its own. For the managed one a zone of its own.
  const [outer, inner, managed] = [`${source}/data`, `${source}/data/cards`, `${target}/managed/orders`];
  for (const zone of [outer, inner, `${source}/managed`]) await createZone(own, zone, "one");
  await createZone(own, replicaOf(outer), "two");
  for (const zone of [replicaOf(inner), managed]) await createZone(own, zone, "three");
  const running = skep.start("run");
  await skep.wait();
  await moveDatabase("source", database, `${source}/managed`);
  await moveDatabase("target", database, `${target}/managed`);

  await files.write(`${outer}/large/rows`, Buffer.from(manyRows(12)), { blockSize: 1024 * 1024 });
  await write(`${inner}/rows`, "1,old\n");
  await write(`${inner}/.Trash/ann/Current/rows`, "0,deleted\n");
  await hive.create(externalTable(name("large"), { location: `${outer}/large` }));
  await hive.create(externalTable(name("cards"), { location: inner }));
  const orders = await hive.create(insertOnlyTable(name("orders")));
  await skep.wait();
  await insert(orders, { "": "1,honey\n" });
  await skep.wait();
  await write(`${inner}/rows`, "2,newer\n");
  await sql("alter table orders rename to sales");
  // A drop that overtakes the rename's own commit would cost a resync.
  await skep.wait();
  await sql("drop table sales");
  await insert(await hive.create(insertOnlyTable(name("sales"))), { "": "2,wax\n" });
  await skep.wait();

  const read = (side: "source" | "target") =>
    hive.sql(side, `use ${database}`, "select id, md5(note) from large").then(async (large) => ({
      large,
      cards: await hive.rows(side, `${database}.cards`),
      sales: await hive.rows(side, `${database}.sales`),
    }));
  const expected = await read("source");
  expect(expected).toMatchObject({ large: { length: 12 * 1024 }, cards: ["2\tnewer"], sales: ["2\twax"] });
  await skep.stopAll();
  await files.rename(source, `${source}-hidden`);
  expect(await read("target")).toEqual(expected);
  expect(resyncsIn(running)).toEqual([]);

  // The history's own records name files, and hold no rows.
  const keys = Object.entries(await keysBelow(target))
    .filter(([uri]) => !uri.startsWith(`${target}/replica/.skep-history/${database}.main/`) || uri.includes("/files/"))
    .map(
      ([uri, key]) =>
        `${uri
          .replace(replicaOf(outer), "")
          .replace(target, "")
          .replace(/\/\.skep-history\/.*\/files\/[^/]*/, " kept ")} ${key}`,
    );
  expect(keys.sort()).toEqual([
    "/cards kept /rows three",
    "/cards/rows three",
    "/large/rows two",
    "/managed/sales kept /delta_0000001_0000001_0000/000000_0 three",
    "/managed/sales/delta_0000001_0000001_0000/000000_0 three",
  ]);
});
