import { randomBytes } from "node:crypto";
import { describe, expect, it } from "vitest";
import { CHUNK_BYTES, CHUNK_FRAME, type Framed, splitValue, ValueJoiner } from "../../../libs/bus/kafka/frames.ts";

const chunk = (value: Buffer | undefined): Framed => ({ value: value as Buffer, frame: CHUNK_FRAME });

/** What a reader gets from a log, starting at an offset. */
async function valuesOf(log: Framed[], from: number, expected: Buffer[]): Promise<(number | "lost")[]> {
  const joiner = new ValueJoiner(async (offset) => log[Number(offset)]?.value);
  const found: (number | "lost")[] = [];
  for (let offset = from; offset < log.length; offset++) {
    const value = await joiner.add(BigInt(offset), log[offset] as Framed);
    if (value) found.push(value === "lost" ? value : expected.findIndex((each) => each.equals(value)));
  }
  return found;
}

describe("frames", () => {
  it.each([0, CHUNK_BYTES, CHUNK_BYTES + 1, 2 * CHUNK_BYTES])("splits and joins %i bytes", async (bytes) => {
    const value = randomBytes(bytes);
    const { chunks, finish } = splitValue(value);
    const log = [...chunks.map(chunk), finish(chunks.map((_, index) => BigInt(index)))];
    expect(Math.max(...log.map((record) => record.value.length))).toBeLessThanOrEqual(CHUNK_BYTES);
    expect(await valuesOf(log, 0, [value])).toEqual([0]);
  });

  it("joins from any offset among repeated, abandoned and interleaved chunks", async () => {
    const values = [randomBytes(2 * CHUNK_BYTES + 1), randomBytes(CHUNK_BYTES + 1), randomBytes(1)] as const;
    const [first, second] = [splitValue(values[0]), splitValue(values[1])];
    const log = [
      chunk(randomBytes(CHUNK_BYTES)),
      chunk(first.chunks[0]),
      chunk(first.chunks[0]),
      chunk(second.chunks[0]),
      chunk(first.chunks[1]),
      { value: values[2] },
      second.finish([3n]),
      first.finish([2n, 4n]),
      second.finish([3n]),
    ];
    for (const from of log.keys()) {
      expect(await valuesOf(log, from, [...values])).toEqual([2, 1, 0, 1].slice(Math.max(0, from - 5)));
    }
  });

  it("calls a value lost if a chunk is gone or another has its offset", async () => {
    const { finish } = splitValue(randomBytes(CHUNK_BYTES + 1));
    const log = [chunk(randomBytes(CHUNK_BYTES)), finish([0n]), finish([99n])];
    expect(await valuesOf(log, 0, [])).toEqual(["lost", "lost"]);
  });

  it("refuses a frame that it does not know", async () => {
    await expect(valuesOf([{ value: randomBytes(1), frame: "newer 1" }], 0, [])).rejects.toThrow("Upgrade");
  });
});
