// Copies one large file from the local disk, and reports each service's peak memory.
import assert from "node:assert/strict";
import { createHash, randomBytes } from "node:crypto";
import { parseArgs } from "node:util";
import { externalTable } from "../../test/support/catalog.ts";
import { onSandbox } from "../support/sandbox.ts";
import { mapValues } from "../support/statistics.ts";
import { usageOf } from "../support/usage.ts";

const { values } = parseArgs({
  options: { gigabytes: { type: "string", default: "5" }, to: { type: "string", default: "hdfs" } },
});
const CHUNK = randomBytes(1_000_000);

await onSandbox(async (hive, skep, info) => {
  const roots: Record<string, string | undefined> = {
    hdfs: info.roots.target,
    s3: info.s3?.roots.target,
    file: `file://${skep.directory}`,
  };
  assert(roots[values.to], "--to is hdfs, s3 or file");
  const externalBaseDir = `${roots[values.to]}/replica/${skep.prefix}`;
  const name = { database: skep.prefix, table: "large" };
  const location = `file://${skep.directory}/large`;
  const written = createHash("sha1");
  async function* content() {
    for (let index = 0; index < Number(values.gigabytes) * 1000; index++) {
      const chunk = Buffer.from(CHUNK);
      chunk.writeUInt32BE(index);
      written.update(chunk);
      yield chunk;
    }
  }
  await hive.storage.write(`${location}/part-0`, content());
  await hive.create(externalTable(name, { location }));
  skep.configure({ externalBaseDir });
  try {
    const services = skep.startServices();
    const startedAt = performance.now();
    await skep.report("wait", "--timeout", "190s");
    const seconds = Math.round((performance.now() - startedAt) / 1000);
    const peakMegabytes = mapValues(services, (one) => usageOf(one).peakMegabytes);
    const copied = createHash("sha1");
    for await (const chunk of hive.storage.read(`${await hive.locationOf("target", name)}/part-0`))
      copied.update(chunk);
    assert.equal(copied.digest("hex"), written.digest("hex"));
    console.log(JSON.stringify({ ...values, seconds, peakMegabytes }));
  } finally {
    await skep.stopAll();
    await hive.storage.remove(externalBaseDir);
  }
});
