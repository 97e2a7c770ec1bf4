import { expect, test } from "vitest";
import { Ledger } from "../../../../libs/replica/ledger.ts";
import { readNotes } from "../../../../libs/state/notes.ts";
import { beginGeneration, takeOver } from "../../../../services/load-applier/takeover.ts";
import { sampleLeaseHolder } from "../../lease-holder.ts";

const [REFUSED, UNANSWERED] = ["refused", "unanswered"].map((table) => ({ database: "shop", table }));

test("a table that leaves the policy while it is behind is said to be so, in every later generation", async () => {
  const { leaseHolder, finish } = sampleLeaseHolder({ exclude: "refused" });
  const ledger = await finish(Ledger.load(leaseHolder));
  for (const name of [REFUSED, UNANSWERED]) ledger.markDirty(name, "It failed.");
  for (const generation of ["next", "later"]) {
    await finish(
      beginGeneration(leaseHolder, ledger, { generation, firstEventId: 0n, dumpsStart: 0n } as never, "target"),
    );
    await finish(ledger.journal.flush());
    expect(await readNotes(leaseHolder.stored, "skipped")).toEqual([
      { name: "shop.refused", reason: expect.stringContaining("may lack committed rows") },
    ]);
  }
});

test("so is one that leaves before a new bootstrap has resynced it", async () => {
  const { leaseHolder, finish } = sampleLeaseHolder();
  const ledger = await finish(Ledger.load(leaseHolder));
  const begin = async (generation: string, exclude?: RegExp) => {
    const holder = { ...leaseHolder, policy: { ...leaseHolder.policy, exclude } };
    await finish(beginGeneration(holder, ledger, { generation, firstEventId: 0n, dumpsStart: 0n } as never, "target"));
  };
  const noted = async (kind: "skipped" | "incomplete") => {
    await finish(ledger.journal.flush());
    return (await readNotes(leaseHolder.stored, kind)).map(({ name }) => name);
  };
  for (const name of [REFUSED, UNANSWERED]) {
    ledger.holdings.set(`shop.${name.table}`, 1);
    ledger.markDirty(name, "It failed.");
  }
  await begin("next");
  expect(await noted("incomplete")).toEqual(["shop.refused", "shop.unanswered"]);

  ledger.markDirty(UNANSWERED, "Bootstrap.");
  ledger.markClean(UNANSWERED);
  expect(await noted("incomplete")).toEqual(["shop.refused"]);
  await begin("later", /.*/);
  expect([await noted("skipped"), await noted("incomplete")]).toEqual([["shop.refused"], []]);
});

test("a successor waits out a call that got no answer, but not a failed resync's back-off", async () => {
  const { leaseHolder, finish } = sampleLeaseHolder();
  const earlier = await finish(Ledger.load(leaseHolder));
  const until = leaseHolder.clock.now() + 30_000;
  earlier.unsettleUntil(UNANSWERED, until);
  for (const name of [REFUSED, UNANSWERED]) earlier.markDirty(name, "It failed.", { hasFailed: true });
  await finish(earlier.journal.flush());

  const ledger = await finish(Ledger.load(leaseHolder));
  takeOver(leaseHolder, ledger);
  const dump = { generation: "next", firstEventId: 0n, dumpsStart: 0n };
  await finish(beginGeneration(leaseHolder, ledger, dump as never, "target"));

  expect(ledger.dirty.entries()).toEqual([["shop.unanswered", expect.objectContaining({ retryAt: until })]]);
});
