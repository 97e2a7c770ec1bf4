import { describe, expect, it, vi } from "vitest";
import { type Addressed, Publisher, type Send } from "../../../libs/bus/kafka/publisher.ts";

const valuesOf = (...sizes: number[]): Addressed[] =>
  sizes.map((size) => ({ partition: 0, value: Buffer.alloc(size) }));

function setUp(): { publisher: Publisher; send: ReturnType<typeof vi.fn<Send>>; sizes(): number[][] } {
  const send = vi.fn<Send>(async () => new Map([[0, 0n]]));
  const sizes = (): number[][] => send.mock.calls.map(([records]) => records.map(({ value }) => value.length));
  return { publisher: new Publisher(send), send, sizes };
}

describe("Publisher", () => {
  it("sends the first call at once, and the calls that queue behind it together", async () => {
    const { publisher, sizes } = setUp();
    const calls = [1, 2, 3].map((size) => publisher.publish(valuesOf(size)));
    expect(sizes()).toEqual([[1]]);
    await Promise.all(calls);
    expect(sizes()).toEqual([[1], [2, 3]]);
  });

  it("keeps each send under the broker's limit", async () => {
    const { publisher, sizes } = setUp();
    await publisher.publish(valuesOf(600_000, 600_000, 1, 1_000_000));
    expect(sizes()).toEqual([[600_000], [600_000, 1], [880_000], [120_000]]);
  });

  it("fails the calls behind a failed one, and then takes new calls", async () => {
    const { publisher, send, sizes } = setUp();
    send.mockRejectedValueOnce(new Error("away"));
    const results = await Promise.allSettled([1, 2].map((size) => publisher.publish(valuesOf(size))));
    expect(results.map(({ status }) => status)).toEqual(["rejected", "rejected"]);
    await publisher.publish(valuesOf(3));
    expect(sizes()).toEqual([[1], [3]]);
  });
});
