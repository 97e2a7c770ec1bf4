import { expect, it, vi } from "vitest";
import { History } from "../../../services/dump-writer/history.ts";
import { SharedLog } from "../../../services/dump-writer/shared-log.ts";

function logOf(last: number) {
  const source = {
    last,
    currentEventId: async () => BigInt(source.last),
    notifications: vi.fn(async (after: bigint, limit: number) =>
      Array.from({ length: Math.min(limit, source.last - Number(after)) }, (_, index) => ({
        ...{ eventId: after + BigInt(index + 1), eventTime: 1, eventType: "CREATE_ISCHEMA", message: "{}" },
      })),
    ),
  };
  return { source, log: new SharedLog(source) };
}

it("ten policies read each page of a backlog once between them", async () => {
  const { source, log } = logOf(2_000);
  const histories = Array.from({ length: 10 }, (_, index) => new History(log.readerIn("one"), BigInt(index)));
  await Promise.all(histories.map((history) => history.catchUp()));
  expect(histories.map(({ position }) => position)).toEqual(Array(10).fill(2_000n));
  expect(source.notifications).toHaveBeenCalledTimes(4);
});

it("a page that was empty, failed, or is of another epoch answers nobody else", async () => {
  const { source, log } = logOf(5);
  const idsAfter = async (epoch: string) => (await log.readerIn(epoch).eventsAfter(5n)).map(({ id }) => id);
  expect(await idsAfter("one")).toEqual([]);
  source.notifications.mockRejectedValueOnce(new Error("away"));
  await expect(idsAfter("one")).rejects.toThrow("away");
  source.last = 7;
  expect(await idsAfter("one")).toEqual([6n, 7n]);
  source.last = 6;
  expect(await idsAfter("two")).toEqual([6n]);
});
