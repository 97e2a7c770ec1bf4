import { expect, it } from "vitest";
import { withLease } from "../../../libs/leases/lease.ts";
import { History } from "../../../services/dump-writer/history.ts";
import { SharedLog } from "../../../services/dump-writer/shared-log.ts";
import { externalTable } from "../../support/catalog.ts";
import { sampleLeaseHolder } from "../lease-holder.ts";
import { deploy, nameOf } from "./deployment.ts";

it("forgets the watermark of a dropped table after a while, and no other", async () => {
  const { finish, needs, pass, stored, wait } = await deploy({
    kept: "hdfs://source/kept",
    gone: "hdfs://source/gone",
  });
  await needs.source.dropTable(nameOf("gone"), false);
  await needs.source.createTable(externalTable(nameOf("later"), { location: "hdfs://source/kept" }));
  await finish(wait());
  const names = async () => [...(await stored.lastReplId.all()).keys()].sort();
  expect(await names()).toEqual(["shop", "shop.gone", "shop.kept", "shop.later"]);
  await pass(11 * 60_000);
  expect(await names()).toEqual(["shop", "shop.kept", "shop.later"]);
  expect(await stored.sweeps.get("shop.gone")).toBeUndefined();
});

it("reads only so far ahead in a backlog, and meanwhile trusts no listing", async () => {
  const { needs, writer } = await deploy({ quiet: "hdfs://source/quiet" });
  const start = await needs.source.currentEventId();

  for (let count = 0; count < 1_200; count++) await writer.fireInsert(nameOf("quiet"), null, [], false);
  const history = new History(new SharedLog(needs.source).readerIn(""), start, { mostAhead: 1_000 });
  await history.catchUp();
  expect([history.position - start, history.replacedAfter(start, nameOf("quiet"))]).toEqual([1_000n, true]);
  history.streamPassed(start + 500n);
  await history.catchUp();
  expect([history.position - start, history.replacedAfter(start, nameOf("quiet"))]).toEqual([1_200n, false]);
});

it.each([
  ["keeps its lease if nobody has taken it", false],
  ["learns that it has lost its lease to another", true],
])("a holder whose event loop stood still for a minute %s", async (_, isTaken) => {
  const { finish, leaseHolder } = sampleLeaseHolder();
  const { clock, state } = leaseHolder;
  let stalledMs = 0;
  const own = { ...clock, elapsed: () => clock.elapsed() + stalledMs };
  const renewals = [];
  const view = { ...state, renew: (...request) => renewals.push(request) && state.renew(...request) };
  const work = withLease({ ...leaseHolder, clock: own, state: view }, "work", async (lease) => {
    stalledMs = 60_000;
    if (isTaken) await state.release({ lease: "work", holder: await state.holderOf("work") });
    await lease.confirm();
    return renewals.length;
  });
  if (isTaken) await expect(finish(work)).rejects.toThrow("The lease work was lost.");
  else expect(await finish(work)).toBe(1);
});
