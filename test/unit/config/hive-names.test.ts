import { expect, it } from "vitest";
import { sampleConfig } from "./samples.ts";

const TIMEOUT = "hive.repl.bootstrap.dump.open.txn.timeout";

it("takes Hive's names for staging and for aborting", () => {
  const top = { staging: undefined, "hive.repl.rootdir": "hdfs://target/repl/" };
  expect(sampleConfig(top, { "hive.repl.bootstrap.dump.abort.write.txn.after.timeout": "TRUE" })).toMatchObject({
    staging: "hdfs://target/repl",
    policies: [{ abortOpenTxns: true }],
  });
});

it.each([
  ["2", 7_200_000],
  ["2L", 7_200_000],
  ["5M", 300_000],
  ["3600s", 3_600_000],
  ["1 Day", 86_400_000],
  ["2000usec", 2],
  ["1h30m", 5_400_000],
])("reads %s under Hive's name", (text, milliseconds) => {
  expect(sampleConfig({}, { [TIMEOUT]: text }).policies[0]?.openTxnTimeoutMs).toBe(milliseconds);
});

it.each<[object, object, RegExp]>([
  [{}, { openTxnTimeout: "2" }, /not a duration/],
  [{}, { [TIMEOUT]: "2 months" }, /not a duration/],
  [{ [TIMEOUT]: "1h" }, {}, /Move it into a policy/],
  [{}, { "hive.repl.rootdir": "file:///a" }, /Move it to the top/],
  [{ "hive.repl.root.dir": "file:///a" }, {}, /Did you mean "hive.repl.rootdir"/],
  [{ "hive.repl.cmrootdir": "/cm" }, {}, /source metastore's hive-site.xml/],
  [{}, { "hive.repl.dump.metadata.only": "true" }, /always copies the data/],
  [{}, { "hive.repl.retain.prev.dump.dir.count": "3" }, /stagingRetention/],
  [{}, { "hive.repl.something.new": "1" }, /does not use Hive's REPL DUMP/],
])("refuses %j, %j", (top, policy, message) => {
  expect(() => sampleConfig(top, policy)).toThrow(message);
});
