import { expect, it } from "vitest";
import { AvroFile } from "../../../../libs/formats/iceberg/files/avro-file.ts";
import { shapeOf } from "../../../../libs/formats/iceberg/files/avro-records.ts";
import { Metadata } from "../../../../libs/formats/iceberg/files/metadata.ts";
import { readOrcDeletes } from "../../../../libs/formats/iceberg/files/orc.ts";
import { readIntegers } from "../../../../libs/formats/iceberg/files/orc-integers.ts";
import {
  readPositionDeletes,
  rewritePositionDeletes,
} from "../../../../libs/formats/iceberg/files/position-deletes.ts";
import { readPuffinFooter, rewritePuffin } from "../../../../libs/formats/iceberg/files/puffin.ts";
import { Names } from "../../../../libs/formats/iceberg/names.ts";
import { ORC_RUNS } from "../../../fuzz/iceberg-targets.ts";
import { samplesLike, sampleVersions } from "../../../support/iceberg-sample.ts";

const moved = async (path: string) => path.replace("file:/tmp/lake", "s3a://bucket/a/longer/path");
const range = (from: number, to: number) => Array.from({ length: to - from }, (_, index) => from + index);
const byFirstPosition = (deletes: Map<string, number[]>) =>
  [...deletes.values()].sort((one, other) => other.length - one.length || one[0] - other[0]);

it.each(ORC_RUNS)("reads ORC's run %s", (hex, values) => {
  expect(readIntegers(Buffer.from(hex, "hex"), values.length, { version: 2, isSigned: false })).toEqual(values);
});

it("reads the runs of ORC's first version", () => {
  const read = (hex: string, count: number) =>
    readIntegers(Buffer.from(hex, "hex"), count, { version: 1, isSigned: false });
  expect([read("61ff64", 100), read("fb020306070b", 5)]).toEqual([range(1, 101).reverse(), [2, 3, 6, 7, 11]]);
});

it.each([
  ["parquet", [[1], [1]]],
  ["avro", [[2, 3]]],
  ["orc", [[...range(100, 200), ...range(501, 2_900).filter((id) => (id * id) % 7 === 2), 2_999], [50]]],
])("position deletes in %s keep their rows under the new paths", async (format, positions) => {
  const [bytes] = samplesLike(new RegExp(`deletes\\.${format}$`));
  const rewritten = await rewritePositionDeletes(bytes, moved);
  const deletes = await readPositionDeletes(rewritten);
  expect(byFirstPosition(deletes)).toEqual(positions);
  expect([...deletes.keys()]).toEqual(
    (await Promise.all([...(await readPositionDeletes(bytes)).keys()].map(moved))).sort(),
  );
  expect(await rewritePositionDeletes(rewritten, async (path) => path)).toEqual(rewritten);
});

it("position deletes are sorted by their new paths", async () => {
  const [bytes] = samplesLike(/deletes\.parquet$/);
  const places = ["s3a://z/first", "hdfs://a/second"];
  const deletes = await readPositionDeletes(await rewritePositionDeletes(bytes, async () => places.shift() ?? ""));
  expect([...deletes.keys()]).toEqual(["hdfs://a/second", "s3a://z/first"]);
});

it("a deletion vector stays at its offset, and its footer names the new path", async () => {
  const [bytes] = samplesLike(/\.puffin$/);
  const rewritten = await rewritePuffin(bytes, moved);
  const [{ footer, footerAt }, before] = [readPuffinFooter(rewritten), readPuffinFooter(bytes)];
  expect(rewritten.subarray(0, footerAt)).toEqual(bytes.subarray(0, before.footerAt));
  expect(footer).toMatchObject({ blobs: [{ properties: { "referenced-data-file": expect.stringMatching(/^s3a:/) } }] });
});

it("an Avro file keeps each byte of the records that are not changed", async () => {
  const records = (bytes: Buffer) => [...new AvroFile(bytes).blocks()].flat().map((record) => record.toBuffer());
  for (const bytes of samplesLike(/\.avro$/))
    expect(records(await new AvroFile(bytes).rewrite(async () => {}))).toEqual(records(bytes));
});

it("metadata keeps its snapshots' ids to the last digit, and names no path of the source", async () => {
  const original = samplesLike(/\.json$/).at(-1) as Buffer;
  const text = `${await new Metadata(original).rewrite({ mapPath: moved, mapRewritten: moved, renames: new Map() })}`;
  expect(text).toContain('"current-snapshot-id":7141248851464380587');
  expect(text).not.toContain("/tmp/lake");
});

it.each([
  ['{"format-version":4}', "format version 4"],
  ['{"format-version":3,"properties":{"encryption.key-id":"k"}}', "encrypted"],
  ["[".repeat(100_000), "cannot be decoded"],
])("refuses the metadata %#", (json, problem) => {
  expect(() => new Metadata(Buffer.from(json))).toThrow(problem);
});

it("a few bytes cannot stand for endless work", () => {
  const doubling = range(0, 40).map((level) => {
    const type = level === 0 ? "null" : `r${level - 1}`;
    return {
      name: "f",
      type: {
        type: "record",
        name: `r${level}`,
        fields: [
          { name: "a", type },
          { name: "b", type },
        ],
      },
    };
  });
  expect(() => shapeOf({ type: "record", name: "all", fields: doubling })).toThrow("schema");
  expect(() => shapeOf({ type: "array", items: "null" })).toThrow("schema");
  expect(() => [...readOrcDeletes(samplesLike(/\.orc$/)[0], 100)]).toThrow("has over 100 rows");
});

it("a rewritten file's name is its table's own, and does not grow with each failback", () => {
  const [table] = sampleVersions({ database: "shop", table: "orders" });
  const [there, back, other] = [
    new Names("a", table),
    new Names("b", table),
    new Names("a", { ...table, createTime: 9 }),
  ];
  const first = there.rewritten("s3a://b.c/00003-x.gz.metadata.json");
  expect(first).toMatch(/^s3a:\/\/b\.c\/00003-x-skep[0-9a-f]{12}\.gz\.metadata\.json$/);
  const third = there.rewritten(back.rewritten(first));
  expect([third.length, third === first, there.isOwn(third), other.isOwn(third)]).toEqual([
    first.length,
    false,
    true,
    false,
  ]);
  expect(there.rewritten("file:/d.orc", true)).not.toBe(there.rewritten("file:/d.avro", true));
});

it("a run with more numbers than its stripe has rows is refused", () => {
  const read = (count: number) => readIntegers(Buffer.from("0a2710", "hex"), count, { version: 2, isSigned: false });
  expect(read(5)).toEqual(Array(5).fill(10_000));
  expect(() => read(4)).toThrow("damaged run");
});
