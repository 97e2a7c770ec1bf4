import { mkdtemp } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { openStorage } from "../../../libs/storage/open-storage.ts";
import { describeStorageContract } from "../../contract/storage-contract.ts";
import { createMemoryStorage } from "../../fakes/memory-storage.ts";

describeStorageContract("memory", () => ({
  storage: createMemoryStorage({ now: () => 1000 }),
  root: "any://name/root",
}));

describeStorageContract("memory, as an object store", () => ({
  storage: createMemoryStorage({ now: () => 1000 }, { objectStores: ["hdfs://target"], checksums: true }),
  root: "hdfs://target/contract",
}));

describeStorageContract("local disk", async () => ({
  storage: openStorage(new Map()),
  root: `file://${await mkdtemp(join(tmpdir(), "skep-storage-"))}`,
}));
