import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { baseDirectory, insertOnlyTable, partition } from "../support/catalog.ts";
import { dirtied } from "../support/deployment.ts";
import { deploy, expectEqualWarehouses, hive } from "../support/end-to-end.ts";
import { eventually } from "../support/warehouses.ts";

// Hive's SQL has no transaction that spans statements, so these are built over Thrift.

const writer = hive.writers.source;
const { source, target } = hive.metastores;

async function running(policy: object = {}) {
  const deployed = await deploy(policy);
  const table = await hive.create(insertOnlyTable(deployed.name("notes")));
  const services = deployed.skep.start("run");
  await deployed.skep.wait();
  const rows = async () => {
    await deployed.skep.wait();
    return (await expectEqualWarehouses(deployed.database)).notes;
  };
  return { ...deployed, table, services, rows, notes: deployed.name("notes") };
}

describe("in the stream", () => {
  test("an aborted and a still-open write are never visible, nor their files present", async () => {
    const { skep, table, notes, rows, services } = await running();
    const [aborted, open] = [await hive.begin(table), await hive.begin(table)];
    await hive.writeDelta(aborted, table, "1,aborted\n");
    await hive.writeDelta(open, table, "2,open\n");
    await writer.abort(aborted);
    await hive.insert(table, "3,committed\n");
    expect(await rows()).toEqual(["3\tcommitted"]);
    expect(await hive.files("target", notes)).toEqual(["delta_0000003_0000003_0000/000000_0"]);
    expect((await skep.status()).openTransactions).toEqual([String(open)]);

    // It stays open across a restart.
    await services.stop();
    await skep.sync();
    expect(await hive.replays(skep.prefix)).toHaveLength(1);
    await writer.commit(open);
    const { stderr } = await skep.run("sync", "--log-level", "info");
    expect(await hive.rows("target", `${notes.database}.notes`)).toEqual(["2\topen", "3\tcommitted"]);
    expect(dirtied(services.output.stderr + stderr)).toEqual([]);
    expect(await hive.replays(skep.prefix)).toEqual([]);
  });

  test("the open transactions can be read while another is being opened, at which Hive hangs up", async () => {
    // An id without a row, as another client has for a moment.
    await hive.backingSql("source", `select nextval(pg_get_serial_sequence('"TXNS"', 'TXN_ID'))`);
    const transaction = await writer.openTransaction();
    expect((await source.openTransactions()).map(({ id }) => id)).toContain(transaction);
    await writer.commit(transaction);
  });

  test("commits out of write-id order survive a major compaction on the target", async () => {
    const { database, table, notes, rows } = await running();
    const compact = () => hive.sql("target", `alter table ${database}.notes compact 'major' and wait`);
    await hive.insert(table, "1,a\n");
    await hive.insert(table, "2,b\n");
    const slow = await hive.begin(table);
    await hive.writeDelta(slow, table, "3,slow\n");
    await hive.insert(table, "4,fast\n");
    expect(await rows()).toEqual(["1\ta", "2\tb", "4\tfast"]);
    await compact();
    await writer.commit(slow);
    expect(await rows()).toEqual(["1\ta", "2\tb", "3\tslow", "4\tfast"]);
    await compact();
    expect(await hive.files("target", notes)).toContainEqual(expect.stringMatching(/^base_0000004_v/));
    expect(await rows()).toEqual(["1\ta", "2\tb", "3\tslow", "4\tfast"]);
  });

  test("a reader of the target never sees a total that the source never had", async () => {
    const { skep, database, name } = await running();
    const other = `${database}_other`;
    await hive.sql("source", `create database ${other}`);
    // So that it is Skep, and not Hive's cleaner, that removes the overwritten files beside the reader.
    const parameters = { no_auto_compaction: "true" };
    const accounts = await hive.create(insertOnlyTable(name("accounts"), { partitionedBy: ["side"], parameters }));
    const ledger = await hive.create(insertOnlyTable({ database: other, table: "ledger" }, { parameters }));
    await source.addPartitions(name("accounts"), [partition(accounts, ["left"]), partition(accounts, ["right"])]);
    const move = async (left: number) => {
      const transaction = await writer.openTransaction();
      for (const [side, rows] of [
        ["left", left],
        ["right", 100 - left],
      ] as const) {
        await hive.writeDelta(transaction, accounts, "1,row\n".repeat(rows), {
          partition: side,
          directory: baseDirectory,
        });
      }
      await hive.writeDelta(transaction, ledger, `${left},moved\n`, { directory: baseDirectory });
      await writer.commit(transaction);
    };
    await move(1);
    await skep.wait();

    let isMoving = true;
    const seen: { total: number; left: number; noted: number }[] = [];
    const reading = (async () => {
      while (isMoving) {
        const rows = await hive.sql("target", `select side from ${database}.accounts`);
        // Read second, so it may be ahead of the accounts, but never behind.
        const [noted] = await hive.sql("target", `select id from ${other}.ledger`);
        seen.push({ total: rows.length, left: rows.filter((side) => side === "left").length, noted: Number(noted) });
      }
    })();
    for (let left = 2; left <= 60; left++) {
      await move(left);
      await sleep(100);
    }
    await skep.wait().finally(() => {
      isMoving = false;
    });
    await reading;
    expect(seen.filter(({ total, left, noted }) => total !== 100 || noted < left)).toEqual([]);
    expect(new Set(seen.map(({ left }) => left)).size).toBeGreaterThan(5);
    await expectEqualWarehouses(database);
  });

  test("a commit without write records is found by listing", async () => {
    const { skep, database, name, services } = await running();
    const table = await hive.create(insertOnlyTable(name("days"), { partitionedBy: ["day"] }));
    await source.addPartitions(name("days"), [partition(table, ["a"]), partition(table, ["b"])]);
    const open = await hive.begin(table);
    await hive.writeDelta(open, table, "1,open\n", { partition: "b", recorded: false });
    await hive.insert(table, "2,listed\n", { partition: "b", recorded: false });
    await skep.wait();
    expect((await expectEqualWarehouses(database)).days).toEqual(["2\tlisted\tb", "day=a", "day=b"]);
    expect(await hive.files("target", name("days"))).toHaveLength(1);
    expect(dirtied(services.output.stderr)).toEqual([]);
    await writer.abort(open);
  });

  test("an idle policy logs nothing on the source, and leaves nothing open on the target", async () => {
    const { skep } = await running();
    const before = [await source.currentEventId(), (await source.transactions()).highest];
    await skep.wait();
    await skep.report("resync");
    await skep.wait();
    expect([await source.currentEventId(), (await source.transactions()).highest]).toEqual(before);
    expect(await hive.replays(skep.prefix)).toEqual([]);
  });
});

describe("no replay outlives", () => {
  async function withOpenReplay() {
    const deployed = await running();
    const transaction = await hive.begin(deployed.table);
    await hive.writeDelta(transaction, deployed.table, "1,first\n");
    await deployed.skep.wait();
    const [replay] = await hive.replays(deployed.skep.prefix);
    expect(replay).toBeDefined();
    const closed = () =>
      eventually("the replay to end", async () => (await hive.replays(deployed.skep.prefix)).length === 0);
    return { ...deployed, transaction, replay: replay as bigint, closed };
  }

  test("a source transaction that times out with no event", async () => {
    const { transaction, closed, rows, notes } = await withOpenReplay();
    await hive.backingSql("source", `update "TXNS" set "TXN_STATE" = 'a' where "TXN_ID" = $1`, [transaction]);
    await hive.backingSql("source", `delete from "MIN_HISTORY_LEVEL" where "MHL_TXNID" = $1`, [transaction]);
    await closed();
    expect(await rows()).toEqual([]);
    expect(await hive.files("target", notes)).toEqual([]);
  });

  test("a source transaction whose commit is missing from the log", async () => {
    const { skep, services, transaction, rows } = await withOpenReplay();
    await services.stop();
    await writer.commit(transaction);
    await hive.backingSql("source", `delete from "NOTIFICATION_LOG" where "EVENT_ID" = $1`, [
      await source.currentEventId(),
    ]);
    skep.start("run");
    expect(await rows()).toEqual(["1\tfirst"]);
    expect(await hive.replays(skep.prefix)).toEqual([]);
  });

  test("its policy, and the name can then be used under another", async () => {
    const { skep, database, services, transaction, closed, sql } = await withOpenReplay();
    await services.stop();
    await writer.abort(transaction);
    await hive.sql("target", `drop database ${database} cascade`);
    await sql(`drop database ${database} cascade`, `create database ${database}`);
    await hive.insert(await hive.create(insertOnlyTable({ database, table: "notes" })), "2,second\n");
    skep.configure({}, { policies: { successor: { databases: [database], externalBaseDir: skep.baseDirectory } } });
    await skep.sync();
    await closed();
    expect(await expectEqualWarehouses(database)).toEqual({ notes: ["2\tsecond"] });
    expect((await target.database(database))?.parameters?.has("repl.incompatible")).toBe(false);
  });

  test("and one that is aborted on the target is made up for by a resync", async () => {
    const { table, transaction, replay, rows, services } = await withOpenReplay();
    await target.abortTransaction(replay);
    await writer.commit(transaction);
    await hive.insert(table, "2,second\n");
    expect(await rows()).toEqual(["1\tfirst", "2\tsecond"]);
    expect(dirtied(services.output.stderr)).toEqual([expect.stringContaining("was ended on the target")]);
  });
});

describe("a bootstrap", () => {
  test("waits for an open writer, names it, aborts nothing, and holds up no other table", async () => {
    const { skep, database, name } = await deploy({ openTxnTimeout: "2s" });
    const [busy, quiet] = [
      await hive.create(insertOnlyTable(name("busy"))),
      await hive.create(insertOnlyTable(name("quiet"))),
    ];
    await hive.insert(busy, "1,before\n");
    await hive.insert(quiet, "1,quiet\n");
    const open = await hive.begin(busy);
    await hive.writeDelta(open, busy, "2,during\n");
    skep.start("run");
    await skep.report("wait", "--table", `${database}.quiet`);
    expect(await hive.sql("target", `show tables in ${database}`)).toEqual(["quiet"]);
    await hive.insert(busy, "3,later\n");

    const dirty = await eventually("the time-out", async () =>
      (await skep.status()).dirty.find(({ failures }) => failures > 0),
    );
    expect(dirty).toMatchObject({ name: `${database}.busy`, reason: expect.stringContaining(`transaction ${open} `) });
    expect((await source.transactions()).open).toContain(open);

    await writer.commit(open);
    await hive.insert(busy, "4,after\n");
    await skep.wait();
    expect((await expectEqualWarehouses(database)).busy).toEqual(["1\tbefore", "2\tduring", "3\tlater", "4\tafter"]);
  });

  test("with abortOpenTxns aborts only the writers of its own tables", async () => {
    const { skep, database, name } = await deploy({ openTxnTimeout: "1s", abortOpenTxns: true, exclude: "other" });
    const [ours, other] = [
      await hive.create(insertOnlyTable(name("ours"))),
      await hive.create(insertOnlyTable(name("other"))),
    ];
    await hive.insert(ours, "1,kept\n");
    const open: Record<string, bigint[]> = { ours: [], other: [] };
    for (const table of [ours, other].flatMap((one) => Array(5).fill(one))) {
      const transaction = await hive.begin(table);
      await hive.writeDelta(transaction, table, "2,open\n");
      open[table.tableName]?.push(transaction);
    }
    await skep.sync();
    expect(await source.transactions()).toMatchObject({
      aborted: expect.arrayContaining(open.ours ?? []),
      open: expect.arrayContaining(open.other ?? []),
    });
    expect(await target.highestAllocatedWriteId(name("ours"))).toBe(6n);
    expect(await hive.files("target", name("ours"))).toHaveLength(1);
    await hive.insert(ours, "3,next\n");
    await skep.sync();
    expect(await hive.rows("target", `${database}.ours`)).toEqual(["1\tkept", "3\tnext"]);
    for (const transaction of open.other ?? []) await writer.abort(transaction);
  });

  test("shows the rows behind an aborted write id at once, and queues no compaction", async () => {
    const { skep, database, name } = await deploy();
    const table = await hive.create(insertOnlyTable(name("days"), { partitionedBy: ["day"] }));
    await source.addPartitions(name("days"), [partition(table, ["a"]), partition(table, ["b"])]);
    await hive.insert(table, "1,first\n", { partition: "a" });
    const aborted = await hive.begin(table);
    await hive.writeDelta(aborted, table, "2,aborted\n", { partition: "b" });
    await writer.abort(aborted);
    await hive.insert(table, "3,behind\n", { partition: "b" });
    await skep.sync();
    expect((await expectEqualWarehouses(database)).days).toEqual(["1\tfirst\ta", "3\tbehind\tb", "day=a", "day=b"]);
    expect(await hive.files("target", name("days"))).toHaveLength(2);
    expect(
      await hive.backingSql("target", `select 1 from "COMPACTION_QUEUE" where "CQ_DATABASE" = $1`, [database]),
    ).toEqual([]);
  });

  test("beside a steady writer brings each row once", async () => {
    const { skep, database, name } = await deploy();
    const table = await hive.create(insertOnlyTable(name("notes")));
    let rows = 0;
    let isWriting = true;
    const writing = (async () => {
      while (isWriting) await hive.insert(table, `${++rows},row\n`);
    })();
    skep.start("run");
    try {
      await skep.wait();
      await skep.report("resync", "--table", `${database}.notes`);
      await skep.wait();
    } finally {
      isWriting = false;
      await writing;
    }
    await skep.wait();
    expect((await expectEqualWarehouses(database)).notes).toHaveLength(rows);
  });
});
