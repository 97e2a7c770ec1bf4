import { expect, it } from "vitest";
import { Staging } from "../../../libs/staging/staging.ts";
import { createMemoryStorage } from "../../fakes/memory-storage.ts";

const ROOT = "hdfs://target/staging";
const NAME = "0a-incremental";
const BATCH = `${ROOT}/nightly/${NAME}`;

it.each(["", "garbage", "null", "{}", '{"format":1}'])(
  "a batch whose metadata is %j is called damaged",
  async (text) => {
    const storage = createMemoryStorage({ now: () => 0 });
    const staging = new Staging(storage, ROOT, "nightly");
    await staging.write({ name: NAME, type: "INCREMENTAL", afterEventId: 7n, throughEventId: 8n, changes: [] });
    await storage.write(`${BATCH}/_dumpmetadata`, Buffer.from(text));
    await expect(staging.read(NAME)).rejects.toThrow(`${BATCH} is damaged`);
  },
);
