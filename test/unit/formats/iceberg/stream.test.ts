import { buffer, text } from "node:stream/consumers";
import { expect, it } from "vitest";
import { findDamage } from "../../../../libs/formats/iceberg/damage.ts";
import { AvroFile } from "../../../../libs/formats/iceberg/files/avro-file.ts";
import { ManifestEntry, manifestIn } from "../../../../libs/formats/iceberg/files/manifests.ts";
import { StorageError } from "../../../../libs/support/errors/storage-error.ts";
import { verifyPolicy } from "../../../../libs/verify/verify.ts";
import { externalTable } from "../../../support/catalog.ts";
import { SAMPLE_FILES, SAMPLE_LOCATION, sampleVersions } from "../../../support/iceberg-sample.ts";
import { deploy, nameOf } from "../../services/deployment.ts";

const ORDERS = nameOf("orders");
const VERSIONS = sampleVersions(ORDERS);
const signal = new AbortController().signal;

async function deploySample(version: number) {
  const deployed = await deploy({});
  const { needs, storage, finish, wait } = deployed;
  for (const [path, bytes] of SAMPLE_FILES) await storage.write(`${SAMPLE_LOCATION}/${path}`, bytes);
  await needs.source.createTable(VERSIONS[version]);
  await finish(wait());
  const pointer = async () => (await needs.target.table(ORDERS))?.parameters?.get("metadata_location") ?? "";
  return {
    ...deployed,
    pointer,
    damage: async () => finish(findDamage(needs, await pointer())),
    outcome: async () => (await finish(verifyPolicy(needs, deployed.policy, { signal }))).outcome,
    async commit(next: number) {
      const held = await needs.source.table(ORDERS);
      await needs.source.alterTable(ORDERS, { ...VERSIONS[next], ...held, parameters: VERSIONS[next].parameters });
    },
  };
}

it("for a commit the applier reads only its own metadata on the source, and lists nothing", async () => {
  const { views, storage, commit, pass, pointer } = await deploySample(8);
  const asked: string[] = [];
  for (const view of [views.applier, views.dumpWriter])
    for (const call of ["read", "list", "listInPages", "listBelow"])
      view[call] = (uri: string, ...rest: unknown[]) => {
        if (uri.startsWith("file:")) asked.push(`${call} ${uri.replace(/.*[/-]/, "")}`);
        return storage[call](uri, ...rest);
      };
  await commit(9);
  await pass(1_000);
  expect(await pointer()).toContain("/00009-");
  expect([...new Set(asked)].sort()).toEqual([
    "read 4dbb95c04c9e.avro",
    "read abf2054f7fcf.metadata.json",
    "read m0.avro",
  ]);
  expect(asked).toHaveLength(4);
});

it("a backlog goes straight to the newest state", async () => {
  const { needs, commit, pass, restartApplier, finish, wait, outcome, storage, pointer } = await deploySample(0);
  const committing = needs.clock.sleep(500).then(async () => {
    for (let version = 1; version < VERSIONS.length; version++) await commit(version);
  });
  await restartApplier(3_000);
  await finish(committing);
  await pass(3_000);
  const written: string[] = [];
  for await (const page of storage.listInPages((await pointer()).replace(/\/[^/]*$/, "")))
    written.push(...page.map(({ name }) => name));
  expect(written.filter((name) => name.endsWith(".json")).length).toBeLessThanOrEqual(3);
  await finish(wait());
  expect(await outcome()).toBe("equal");
});

it("whichever write fails, the replica stays whole, and then catches up", async () => {
  let failures = 0;
  for (let allowed = 0; allowed === failures; allowed++) {
    const { views, storage, commit, pass, damage, finish, wait, pointer, restartApplier } = await deploySample(2);
    let left = allowed;
    for (const call of ["write", "rename"])
      views.applier[call] = async (uri: string, ...rest: unknown[]) => {
        if (uri.includes("scratch") && left-- <= 0) throw new StorageError("unavailable", "It is away.", "");
        return storage[call](uri, ...rest);
      };
    await commit(5);
    await pass(300);
    failures += Number(left < 0);
    expect(await damage()).toBeUndefined();
    Object.assign(views.applier, storage);
    await restartApplier();
    await finish(wait());
    expect([await damage(), await pointer()]).toEqual([undefined, expect.stringContaining("/00005-")]);
  }
  expect(failures).toBeGreaterThan(10);
});

it("a commit whose files have expired gives way to the newest", async () => {
  const { storage, commit, pass, finish, wait, outcome, pointer } = await deploySample(1);
  await storage.remove(VERSIONS[3].parameters?.get("metadata_location") ?? "");
  await commit(3);
  await pass(1_000);
  expect(await pointer()).toContain("/00001-");
  await commit(5);
  await finish(wait());
  expect([await outcome(), await pointer()]).toEqual(["equal", expect.stringContaining("/00005-")]);
});

it("a Hive table that is converted in place keeps its files, and one that shares the directory leaves Iceberg's alone", async () => {
  const { needs, storage, finish, wait } = await deploy({});
  for (const [path, bytes] of SAMPLE_FILES) await storage.write(`${SAMPLE_LOCATION}/${path}`, bytes);
  for (const table of ["orders", "backup"])
    await needs.source.createTable(externalTable(nameOf(table), { location: SAMPLE_LOCATION }));
  await finish(wait());
  await needs.source.alterTable(ORDERS, {
    ...VERSIONS[9],
    ...(await needs.source.table(ORDERS)),
    parameters: VERSIONS[9].parameters,
  });
  await finish(wait());
  await finish(wait());
  const pointer = (await needs.target.table(ORDERS))?.parameters?.get("metadata_location") ?? "";
  expect(await finish(findDamage(needs, pointer))).toBeUndefined();
  expect((await finish(verifyPolicy(needs, needs.config.policies[0], { signal }))).outcome).toBe("equal");
});

it("many data files go straight to their paths in an object store, before the table names them", async () => {
  const { needs, storage, views, finish, wait } = await deploy({}, {}, {}, ["hdfs://target"]);
  const copies = Array.from({ length: 130 }, (_, index) => `${SAMPLE_LOCATION}/data/copy-${index}.parquet`);
  for (const [path, bytes] of SAMPLE_FILES) await storage.write(`${SAMPLE_LOCATION}/${path}`, bytes);
  const version = VERSIONS[1];
  const [snapshot] = JSON.parse(await text(storage.read(version.parameters.get("metadata_location")))).snapshots;
  const change = async (uri: string, work) => {
    const bytes = await new AvroFile(await buffer(storage.read(uri))).rewrite(work);
    await storage.write(uri, bytes);
    return bytes.length;
  };
  await change(snapshot["manifest-list"], async ([manifest]) => {
    const length = await change(manifestIn(manifest).path, async (entries) => {
      const [entry] = entries;
      const bytes = await buffer(storage.read(new ManifestEntry(entry).path));
      for (const [index, uri] of copies.entries()) {
        await storage.write(uri, bytes);
        await new ManifestEntry(entry).moveTo(uri, bytes.length, async (path) => path);
        const encoded = entry.toBuffer();
        entries[index] = { toBuffer: () => encoded };
      }
    });
    manifest.set("manifest_length", length);
  });
  const moved: string[] = [];
  views.applier.rename = (from, to, known) => {
    moved.push(to);
    return storage.rename(from, to, known);
  };
  await needs.source.createTable(version);
  await finish(wait());
  const pointer = (await needs.target.table(ORDERS))?.parameters?.get("metadata_location") ?? "";
  expect(await storage.list(pointer.replace(/metadata\/[^/]*$/, "data"))).toHaveLength(copies.length);
  expect(await finish(findDamage(needs, pointer))).toBeUndefined();
  expect(moved.filter((uri) => uri.includes("/data/"))).toEqual([]);
});
