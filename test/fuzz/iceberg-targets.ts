import { ok } from "node:assert";
import { deflateRawSync, inflateRawSync } from "node:zlib";
import { AvroFile } from "../../libs/formats/iceberg/files/avro-file.ts";
import { encodeBytes } from "../../libs/formats/iceberg/files/avro-records.ts";
import { ByteReader, encodeSigned, Malformed } from "../../libs/formats/iceberg/files/bytes.ts";
import { ManifestEntry } from "../../libs/formats/iceberg/files/manifests.ts";
import { Metadata } from "../../libs/formats/iceberg/files/metadata.ts";
import { readOrcDeletes } from "../../libs/formats/iceberg/files/orc.ts";
import { readIntegers } from "../../libs/formats/iceberg/files/orc-integers.ts";
import { readPuffinFooter } from "../../libs/formats/iceberg/files/puffin.ts";
import { samplesLike } from "../support/iceberg-sample.ts";
import type { Random } from "../support/random.ts";
import { mutateBytes } from "./mutations.ts";
import type { Target } from "./trial.ts";

const MOST_ROWS = 10_000;

/** Most edits shift what follows, which a file that is read from its end refuses at once. */
function mutate(random: Random, bytes: Buffer): Buffer {
  if (random.chance(0.3)) return mutateBytes(random, bytes);
  const copy = Buffer.from(bytes);
  copy[random.below(copy.length)] = random.below(256);
  return copy;
}

/** Within its one block too, which its compression would otherwise guard. */
function mutateAvro(random: Random, bytes: Buffer): Buffer {
  if (random.chance(0.3)) return mutate(random, bytes);
  const sync = bytes.subarray(-16);
  const headerEnd = bytes.indexOf(sync) + sync.length;
  const reader = new ByteReader(bytes.subarray(headerEnd));
  const count = reader.signed();
  const block = deflateRawSync(mutate(random, inflateRawSync(reader.take(reader.signed()))));
  return Buffer.concat([bytes.subarray(0, headerEnd), encodeSigned(count), encodeBytes(block), sync]);
}

function targetOf(samples: Buffer[], read: (bytes: Buffer) => unknown, change = mutate): Target {
  return (random) => {
    const bytes = change(random, random.pick(samples));
    const check = (): boolean => {
      try {
        read(bytes);
        return true;
      } catch (error) {
        if (error instanceof Malformed) return false;
        throw error;
      }
    };
    return { input: { bytes }, check };
  };
}

/** From ORC's specification: a short repeat, a direct run, a patched base and deltas. */
export const ORC_RUNS: [hex: string, values: number[]][] = [
  ["0a2710", Array(5).fill(10_000)],
  ["5e035ca1ab1edeadbeef", [23_713, 43_806, 57_005, 48_879]],
  [
    "8e132b2107d01e00147028323c46505a646e78828c96a0aab4befce8",
    [2_030, 2_000, 2_020, 1_000_000, ...Array.from({ length: 16 }, (_, index) => 2_040 + 10 * index)],
  ],
  ["c609020222424246", [2, 3, 5, 7, 11, 13, 17, 19, 23, 29]],
];

export const ICEBERG_TARGETS: Record<string, Target> = {
  "Avro manifests": targetOf(
    samplesLike(/-m0\.avro$/),
    (bytes) => [...new AvroFile(bytes).blocks()].flat().map((record) => new ManifestEntry(record)),
    mutateAvro,
  ),
  "ORC deletes": targetOf(samplesLike(/\.orc$/), (bytes) => {
    for (const { paths, positions } of readOrcDeletes(bytes, MOST_ROWS)) ok(paths.length === positions.length);
  }),
  "ORC integers": targetOf([Buffer.from(ORC_RUNS.map(([hex]) => hex).join(""), "hex")], (bytes) =>
    readIntegers(bytes, 39, { version: 2, isSigned: false }),
  ),
  "Puffin footers": targetOf(samplesLike(/\.puffin$/), readPuffinFooter),
  "Iceberg metadata": targetOf(samplesLike(/\.json$/), (bytes) => new Metadata(bytes)),
};
