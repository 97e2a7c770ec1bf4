import { describe, expect, it } from "vitest";
import { baseDirectory, deltaDirectory, insertOnlyTable } from "../../support/catalog.ts";
import { WRITER } from "../../support/hive-writer.ts";
import { expectRefusal, type Fixture } from "./fixture.ts";

export function describeTransactions(fixture: Fixture): void {
  const { metastore, writer } = fixture.hive;
  const commitOne = async (table: string): Promise<void> =>
    writer.commit((await fixture.openWriting(table)).transaction);

  describe("a transaction", () => {
    it("is listed, with its write id, until it commits", async () => {
      const name = fixture.name("t");
      await fixture.create(insertOnlyTable, "t");
      await fixture.skipEvents();
      const ids: bigint[] = [];
      for (let count = 0; count < 3; count++) ids.push((await fixture.openWriting("t")).transaction);
      const [committed = 0n, open = 0n, aborted = 0n] = ids;
      await writer.commit(committed);
      await writer.abort(aborted);

      expect(await metastore.writeIds(name)).toEqual({ highest: 3n, open: [2n], aborted: [3n] });
      expect(await metastore.highestAllocatedWriteId(name)).toBe(3n);
      expect(await metastore.transactionsLocking(name)).toEqual([open]);
      expect((await metastore.openTransactions()).filter(({ id }) => ids.includes(id))).toEqual([
        { id: open, ...WRITER },
      ]);
      const all = await metastore.transactions();
      expect(all.highest).toBeGreaterThanOrEqual(aborted);
      expect([all.open, all.aborted].map((list) => list.filter((id) => ids.includes(id)))).toEqual([[open], [aborted]]);
      expect(await fixture.events()).toEqual([
        ...ids.map((transaction, index) => ({
          kind: "AllocateWriteIds",
          name,
          allocations: [{ transaction, writeId: BigInt(index + 1) }],
        })),
        { kind: "CommitTransaction", transaction: committed },
        { kind: "AbortTransaction", transaction: aborted },
      ]);
    });

    it("gets one write id for a table, even a missing one, and takes no lock for it", async () => {
      const transaction = await fixture.open();
      expect(await writer.allocateWriteId(transaction, fixture.name("missing"))).toBe(1n);
      expect(await writer.allocateWriteId(transaction, fixture.name("missing"))).toBe(1n);
      expect(await metastore.transactionsLocking(fixture.name("missing"))).toEqual([]);
      expect(await fixture.events()).toMatchObject([{ kind: "AllocateWriteIds" }]);
    });

    it("ends once", async () => {
      const [committed, aborted] = [await fixture.open(), (await fixture.openWriting("t")).transaction];
      await writer.commit(committed);
      await metastore.abortTransaction(aborted);
      expect((await fixture.events()).at(-1)).toEqual({ kind: "AbortTransaction", transaction: aborted });
      await writer.commit(committed);
      await writer.abort(aborted);
      await metastore.abortTransaction(committed);
      await expectRefusal(writer.abort(committed), "NoSuchTxnException");
      await expectRefusal(writer.commit(aborted), "TxnAbortedException");
      await expectRefusal(writer.commit(aborted + 1_000_000n), "NoSuchTxnException");
      await expectRefusal(writer.allocateWriteId(aborted, fixture.name("other")), "TApplicationException");
      await expectRefusal(writer.allocateWriteId(committed, fixture.name("other")), "TApplicationException");
      expect(await fixture.events()).toEqual([]);
    });

    it("has one write record for each table and partition, which outlasts an abort", async () => {
      await fixture.create(insertOnlyTable, "flat");
      await fixture.createPartitioned(insertOnlyTable, "split", ["a:b"]);
      const { transaction, writeId } = await fixture.openWriting("split");
      const fileIn = (path: string, statement: number) => {
        const directory = deltaDirectory(writeId, statement);
        return { uri: fixture.managed(path, directory, "000000_0"), directory };
      };
      const [first, second, flat] = [fileIn("split/day=a%3Ab", 0), fileIn("split/day=a%3Ab", 1), fileIn("flat", 0)];
      expect(await metastore.writeRecords(transaction)).toEqual([]);
      await fixture.skipEvents();
      await writer.recordWrite(transaction, writeId, fixture.name("split"), ["a:b"], [first]);
      await writer.recordWrite(transaction, writeId, fixture.name("split"), ["a:b"], [second]);
      await writer.recordWrite(transaction, writeId, fixture.name("flat"), null, [flat]);
      await expectRefusal(
        writer.recordWrite(transaction, writeId, fixture.name("split"), ["c"], [first]),
        "TApplicationException",
      );
      expect(await fixture.events()).toEqual([]);
      await writer.abort(transaction);
      const records = await metastore.writeRecords(transaction);
      expect(records).toMatchObject([
        { name: fixture.name("flat"), writeId, partition: "", files: [flat] },
        { name: fixture.name("split"), writeId, partition: "day=a%3Ab", files: [second, first] },
      ]);
    });

    it("truncates with an empty base, and no write record", async () => {
      await fixture.create(insertOnlyTable, "flat");
      await fixture.createPartitioned(insertOnlyTable, "split", ["1"]);
      await fixture.write(fixture.managed("flat", "file"));
      const { transaction, writeId } = await fixture.openWriting("flat");
      await writer.allocateWriteId(transaction, fixture.name("split"));
      await fixture.skipEvents();
      await writer.truncate(fixture.name("flat"), null, writeId);
      await writer.truncate(fixture.name("split"), ["day=1"], writeId);
      expect(await fixture.list(fixture.managed("flat"))).toEqual([baseDirectory(writeId), "file"]);
      expect(await fixture.list(fixture.managed("split", "day=1", baseDirectory(writeId)))).toEqual(["_metadata_acid"]);
      expect(await metastore.writeRecords(transaction)).toEqual([]);
      expect(await fixture.events()).toMatchObject([
        { kind: "AlterTable", truncate: true, writeId },
        { kind: "AlterPartitions", truncate: true, writeId },
      ]);
    });

    it("commits a compaction without a write id, and then announces it", async () => {
      const name = fixture.name("t");
      await fixture.create(insertOnlyTable, "t");
      for (let count = 0; count < 2; count++) {
        const { transaction, writeId } = await fixture.openWriting("t");
        await fixture.write(fixture.managed("t", deltaDirectory(writeId), "000000_0"));
        await writer.commit(transaction);
      }
      await fixture.skipEvents();
      const owner = { user: "reader", host: name.database };
      const reading = await metastore.beginReading(owner);
      await metastore.keepReading(reading, [name]);
      await fixture.hive.compact(name);
      expect(await metastore.openTransactions()).toContainEqual({ id: reading, ...owner });
      expect((await metastore.transactions()).open).not.toContain(reading);
      expect(await metastore.uncleanedCompactions()).toContainEqual({
        transaction: (await metastore.pastCompactions(name))[0]?.transaction,
        name,
        partition: "",
      });
      expect(await metastore.compactions(name)).toEqual([{ name, state: "cleaning" }]);
      expect(await metastore.pastCompactions(name)).toEqual([
        { transaction: expect.any(BigInt), partition: "", kind: "major" },
      ]);
      expect(await metastore.writeIds(name)).toEqual({ highest: 2n, open: [], aborted: [] });
      expect(await fixture.events()).toContainEqual({ kind: "CommitCompaction", name, isRebalance: false });
      for (let count = 0; count < 2; count++) await metastore.endReading(reading);
      await metastore.keepReading(reading, [name]);
      expect(await metastore.openTransactions()).not.toContainEqual({ id: reading, ...owner });
    });
  });

  describe("a table's write ids", () => {
    it("show only the lowest invalid one while none has committed", async () => {
      const [first, second] = [await fixture.openWriting("t"), await fixture.openWriting("t")];
      expect(await metastore.writeIds(fixture.name("t"))).toEqual({ highest: 1n, open: [1n], aborted: [] });
      await writer.abort(first.transaction);
      expect(await metastore.writeIds(fixture.name("t"))).toEqual({ highest: 1n, open: [], aborted: [1n] });
      expect(await metastore.highestAllocatedWriteId(fixture.name("t"))).toBe(2n);
      await writer.commit(second.transaction);
      expect(await metastore.writeIds(fixture.name("t"))).toEqual({ highest: 2n, open: [], aborted: [1n] });
    });

    it("pass to the next table of that name, unless the data was deleted", async () => {
      await fixture.create(insertOnlyTable, "t");
      await commitOne("t");
      await metastore.dropTable(fixture.name("t"), false);
      await fixture.create(insertOnlyTable, "t");
      expect(await metastore.highestAllocatedWriteId(fixture.name("t"))).toBe(1n);
      await metastore.dropTable(fixture.name("t"), true);
      expect(await metastore.highestAllocatedWriteId(fixture.name("t"))).toBe(0n);
    });

    it("follow a rename, with the locks but without the write records", async () => {
      const table = await fixture.create(insertOnlyTable, "old");
      await commitOne("old");
      const { transaction, writeId } = await fixture.openWriting("old");
      const directory = deltaDirectory(writeId);
      await writer.recordWrite(transaction, writeId, fixture.name("old"), null, [
        { uri: fixture.managed("old", directory, "file"), directory },
      ]);
      await metastore.alterTable(fixture.name("old"), { ...table, tableName: "new" });
      expect(await metastore.writeIds(fixture.name("new"))).toEqual({ highest: 2n, open: [2n], aborted: [] });
      expect(await metastore.highestAllocatedWriteId(fixture.name("old"))).toBe(0n);
      expect(await metastore.transactionsLocking(fixture.name("new"))).toEqual([transaction]);
      expect(await metastore.writeRecords(transaction)).toMatchObject([{ name: fixture.name("old") }]);
    });

    it("block a rename onto a name that still has some", async () => {
      const table = await fixture.create(insertOnlyTable, "old");
      await commitOne("old");
      await commitOne("new");
      await expectRefusal(metastore.alterTable(fixture.name("old"), { ...table, tableName: "new" }), "MetaException");
      expect(await metastore.tableNames(fixture.database)).toEqual(["old"]);
      expect(await fixture.list(fixture.managed())).toEqual(["old"]);
    });
  });
}
