import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { inspect } from "node:util";
import { afterAll, describe, expect, it } from "vitest";
import type { Config } from "../../../libs/config/config.ts";
import { loadConfig, parseConfig } from "../../../libs/config/load-config.ts";
import type { Environment } from "../../../libs/config/setting.ts";
import { UsageError } from "../../../libs/support/errors/errors.ts";

const directory = mkdtempSync(join(tmpdir(), "skep-config-"));
const file = join(directory, "skep.yaml");
afterAll(() => rmSync(directory, { recursive: true }));

type Lines = Record<string, string | undefined>;

/** The smallest config, with lines added, replaced or (if undefined) left out. `policy` is for the policy "sales". */
function yamlWith(top: Lines = {}, policy: Lines = {}): string {
  const linesOf = (lines: Lines, indent: string): string =>
    Object.entries(lines)
      .map(([key, value]) => (value === undefined ? "" : `\n${indent}${key}: ${value}`))
      .join("");
  const sales = linesOf({ databases: "[sales]", externalBaseDir: "file:///replica", ...policy }, "    ");
  const all = {
    source: "{ metastore: thrift://a:9083 }",
    target: "{ metastore: thrift://b:9083 }",
    kafka: "{ brokers: [kafka:9092] }",
    redis: "{ url: redis://redis }",
    staging: "file:///staging",
    policies: `\n  sales:${sales}`,
    ...top,
  };
  return `${linesOf(all, "")}\n`;
}

function load(content: string | Buffer, environment: Environment = {}): Config {
  writeFileSync(file, content);
  return loadConfig(file, environment);
}

function mistakeIn(content: string | Buffer, environment: Environment = {}): UsageError {
  try {
    load(content, environment);
  } catch (error) {
    expect(error).toBeInstanceOf(UsageError);
    expect((error as UsageError).problem).toContain(file);
    return error as UsageError;
  }
  throw new Error("The config was accepted.");
}

const reference = (name: string): string => `\${${name}}`;

describe("a valid config", () => {
  it("gets the defaults", () => {
    expect(load(yamlWith())).toStrictEqual({
      source: { uris: ["thrift://a:9083"], timeoutMs: 30_000, connections: 8 },
      target: { uris: ["thrift://b:9083"], timeoutMs: 30_000, connections: 8 },
      store: { kind: "servers", kafka: { brokers: ["kafka:9092"] }, redis: { url: "redis://redis" } },
      keptCycles: 1000,
      http: { host: "127.0.0.1", port: 7537, isPortChosen: false },
      namespace: "skep",
      storage: new Map(),
      staging: "file:///staging",
      stagingRetentionMs: 3_600_000,
      pollEveryMs: 100,
      leaseTimeoutMs: 10_000,
      copyConcurrency: 32,
      bandwidth: null,
      copierBandwidth: null,
      pieceBytes: 128 * 2 ** 20,
      verifyChecksums: true,
      policies: [
        {
          name: "sales",
          databases: ["sales"],
          externalBaseDir: "file:///replica",
          rename: new Map(),
          schedule: null,
          verification: null,
          adopt: false,
          copiesGrants: false,
          sweepEveryMs: 300_000,
          history: { windowMs: 86_400_000, maxBytes: null },
          maxLoadTasks: 10_000,
          openTxnTimeoutMs: 3_600_000,
          abortOpenTxns: false,
          autoRecover: true,
          isMetadataFirst: false,
          preserveAttributes: false,
          keepsPermissions: true,
          allowUnencrypted: false,
          allowCopyTimes: false,
          brake: { share: 0.5, tables: 10, bytes: 100e9 },
        },
      ],
    });
  });

  it("is in embedded mode without kafka and redis, with the store beside the file", () => {
    const { store } = load(yamlWith({ kafka: undefined, redis: undefined }));
    expect(store).toEqual({ kind: "embedded", directory: join(file, "../.skep"), isChosen: false });
  });

  it("takes intervals and cron lines", () => {
    const policy = { schedule: '"30 2 * * 1-5"', timeZone: "Europe/Paris", verify: "{ schedule: 1d, repair: true }" };
    expect(load(yamlWith({}, policy)).policies[0]).toMatchObject({
      schedule: { cron: "30 2 * * 1-5", timeZone: "Europe/Paris" },
      verification: { schedule: { everyMs: 86_400_000 }, checksums: false, repair: true },
    });
  });

  it("takes every key, and normalises names and URIs", () => {
    const top = {
      source: "{ metastore: [THRIFT://A:1/, thrift://a:2], user: hive, timeout: 1m30s, connections: 2 }",
      kafka: '{ brokers: "one:1, two:2", replicationFactor: 3 }',
      namespace: "dr-2",
      storage: '{ "HDFS://NN:8020/": { webhdfs: "http://nn:9870/", user: hive } }',
      staging: "hdfs://nn:8020//skep/staging/",
      stagingRetention: "7d",
      pollEvery: "0.5s",
      leaseTimeout: "2 seconds",
      copyConcurrency: "4",
    };
    const policy = {
      databases: '[Sales, "mart_*", 007, 1e3]',
      externalBaseDir: "hdfs://nn:8020",
      rename: "{ SALES: Sales_DR, mart_a: sales }",
      schedule: "continuous",
      externalOrder: "data-first",
      adopt: "false",
      sweepEvery: "1s",
      abortOpenTxns: "True",
      autoRecover: "false",
    };
    expect(load(yamlWith(top, policy))).toMatchObject({
      source: { uris: ["thrift://a:1", "thrift://a:2"], user: "hive", timeoutMs: 90_000, connections: 2 },
      store: { kafka: { brokers: ["one:1", "two:2"], replicationFactor: 3 } },
      namespace: "dr-2",
      storage: new Map([["hdfs://nn:8020", { webhdfs: ["http://nn:9870"], user: "hive" }]]),
      staging: "hdfs://nn:8020/skep/staging",
      stagingRetentionMs: 604_800_000,
      pollEveryMs: 500,
      leaseTimeoutMs: 2000,
      copyConcurrency: 4,
      policies: [
        {
          databases: ["sales", "mart_*", "007", "1e3"],
          externalBaseDir: "hdfs://nn:8020/",
          rename: new Map(Object.entries({ sales: "sales_dr", mart_a: "sales" })),
          sweepEveryMs: 1000,
          abortOpenTxns: true,
          autoRecover: false,
        },
      ],
    });
  });

  it("takes Hive's spellings", () => {
    const policy = {
      externalBaseDir: undefined,
      "hive.repl.replica.external.table.base.dir": "file:/base",
      "hive.repl.approx.max.load.tasks": "5",
      "hive.repl.bootstrap.dump.open.txn.timeout": "0s",
    };
    expect(load(yamlWith({}, policy)).policies).toMatchObject([
      { externalBaseDir: "file:///base", maxLoadTasks: 5, openTxnTimeoutMs: 0 },
    ]);
  });

  it("matches whole table names, in any case", () => {
    const [policy] = load(yamlWith({}, { include: "orders|items_\\d{1,2}" })).policies;
    const names = ["ORDERS", "orders", "items_12", "orders_old", "old_items_1"];
    expect(names.filter((name) => policy?.include?.test(name))).toEqual(["ORDERS", "orders", "items_12"]);
  });

  it("lets policies share settings through an anchor", () => {
    const policies =
      "\n  a: &a { databases: a, externalBaseDir: file:///r, sweepEvery: 1s }\n  b: { <<: *a, databases: b }";
    expect(load(yamlWith({ policies })).policies[1]).toMatchObject({ databases: ["b"], sweepEveryMs: 1000 });
  });

  it("reads the same however an editor saved it", () => {
    const text = `# caf\u00e9${yamlWith()}`;
    const wide = Buffer.from(`\ufeff${text}`, "utf16le");
    const saved = [
      `\ufeff${text}`,
      text.replaceAll("\n", "\r\n"),
      text.replaceAll("\n", "\r"),
      Buffer.from(text, "latin1"),
    ];
    for (const content of [...saved, wide, Buffer.from(wide).swap16()]) expect(load(content)).toEqual(load(text));
  });

  it("can be an object", () => {
    const value = {
      source: { metastore: "thrift://a:9083", user: undefined },
      target: { metastore: "thrift://b:9083", connections: 8 },
      kafka: { brokers: ["kafka:9092"] },
      redis: { url: "redis://redis" },
      staging: "file:///staging",
      policies: { sales: { databases: ["sales"], externalBaseDir: "file:///replica", autoRecover: true } },
    };
    expect(parseConfig(value, "the demo")).toEqual(load(yamlWith()));
    expect(() => parseConfig({ ...value, pollEvery: 5 }, "the demo")).toThrow(/^the demo: pollEvery is "5"/);
  });

  it("is what deploy/ gives as an example", () => {
    const environment = { SKEP_TOKEN: "0123456789abcdef" };
    expect(loadConfig("deploy/skep.example.yaml", environment).policies).toMatchObject([{ name: "sales" }]);
  });
});

describe("finding the file", () => {
  it("prefers the flag to SKEP_CONFIG", () => {
    const config = load(yamlWith(), { SKEP_CONFIG: join(directory, "absent") });
    expect(loadConfig(undefined, { SKEP_CONFIG: file })).toEqual(config);
  });

  it("says why it cannot be read", () => {
    expect(() => loadConfig(join(directory, "absent"), {})).toThrow(/absent: it does not exist.*SKEP_CONFIG/);
    expect(() => loadConfig(directory, {})).toThrow(/it is a directory/);
  });
});

describe("webhdfs", () => {
  it.each(["[http://a:9870, http://b:9870/, http://a:9870]", '"http://a:9870, http://b:9870"'])("takes %s", (list) => {
    const { storage } = load(yamlWith({ storage: `{ hdfs://pair: { webhdfs: ${list} } }` }));
    expect(storage.get("hdfs://pair")).toEqual({ webhdfs: ["http://a:9870", "http://b:9870"] });
  });
});

describe("the environment", () => {
  it("gives text, numbers, switches, lists and storage keys", () => {
    const top = {
      storage: `\n  ${reference("NN")}: { webhdfs: http://nn }`,
      staging: `${reference("NN")}/$${reference("KEPT")}`,
      copyConcurrency: reference("COUNT"),
    };
    const policy = { autoRecover: reference("SWITCH"), databases: reference("LIST") };
    expect(load(yamlWith(top, policy), { NN: "hdfs://nn", COUNT: "7\n", SWITCH: "false", LIST: "a,b" })).toMatchObject({
      staging: `hdfs://nn/${reference("KEPT")}`,
      copyConcurrency: 7,
      policies: [{ autoRecover: false, databases: ["a", "b"] }],
    });
  });

  it("is never read as YAML, nor a second time", () => {
    const text = `a: [b] # ${reference("OTHER")} $&`;
    const config = load(yamlWith({ staging: `file:///${reference("TEXT")}` }), { TEXT: text });
    expect(config.staging).toBe(`file:///${text}`);
  });
});

describe("a mistake", () => {
  const policyOn = (databases: string, more = ""): string =>
    `{ databases: ${databases}, externalBaseDir: file:///r${more} }`;

  it.each<[Lines, RegExp]>([
    [{ stagng: "x" }, /stagng is not a known key. Did you mean "staging"/],
    [{ sweepEvery: "1s" }, /sweepEvery is not a known key.*the keys here are source/],
    [{ staging: undefined }, /staging is missing. Add `staging: /],
    [{ source: "thrift://a:1" }, /source must be a mapping/],
    [{ source: "{ metastore: a:9083 }" }, /source.metastore is "a:9083".*thrift:\/\/host:9083/],
    [{ source: "{ metastore: thrift://a:99999 }" }, /source.metastore/],
    [{ source: "{ metastore: [] }" }, /source.metastore is an empty list/],
    [
      { target: "{ metastore: [thrift://b:1, thrift://A:9083] }" },
      /target.metastore names thrift:\/\/a:9083, as source/,
    ],
    [{ source: "{ metastore: thrift://localhost:1 }", target: "{ metastore: thrift://127.0.0.1:1 }" }, /as source/],
    [{ storeDir: "store" }, /storeDir has no use beside kafka and redis/],
    [{ kafka: undefined, redis: undefined, storeDir: "~/store" }, /not a plain local path/],
    [{ http: "{ listen: 0.0.0.0:7537 }" }, /http.listen .* there is no token/],
    [{ http: "{ listen: 127.example.org:7537 }" }, /there is no token/],
    [{ http: "{ listen: 7537 }" }, /is not an address/],
    [{ http: "{ token: short }" }, /http.token is not 16 to 512/],
    [{ http: "on" }, /must be a mapping, or off/],
    [{ redis: undefined }, /lacks redis/],
    [{ kafka: "{ brokers: [kafka] }" }, /kafka.brokers is "kafka".*host:9092/],
    [{ namespace: "a.b" }, /namespace is "a.b"/],
    [{ namespace: "n".repeat(49) }, /at most 48/],
    [{ staging: "/staging" }, /staging is "\/staging".*file:\/\/\/path/],
    [{ staging: "file://staging/a" }, /two slashes/],
    [{ staging: "file:///" }, /the root of a file system/],
    [{ staging: "oss://bucket/a" }, /not supported yet/],
    [{ staging: "hdfs:///a" }, /does not name a NameNode/],
    [{ staging: "hdfs://nn:8020/a" }, /staging is on hdfs:\/\/nn:8020, which has no entry.*add "hdfs:\/\/nn:8020"/],
    [{ staging: "file:/replica/" }, /externalBaseDir is the same as staging/],
    [{ storage: "{ hdfs://nn/a: { webhdfs: http://nn } }" }, /includes a path/],
    [{ storage: "{ hdfs://nn: { webhdfs: [] } }" }, /webhdfs is an empty list/],
    [{ storage: "{ hdfs://nn: { webhdfs: [http://a, b:9870] } }" }, /webhdfs is "b:9870"/],
    [{ storage: "{ hdfs://nn: { webhdfs: nn:9870 } }" }, /storage."hdfs:\/\/nn".webhdfs is "nn:9870"/],
    [{ storage: "{ hdfs://nn: { webhdfs: http://a }, hdfs://NN/: { webhdfs: http://b } }" }, /second entry/],
    [{ pollEvery: "100" }, /pollEvery is "100", which is not a duration/],
    [{ pollEvery: "1,5s" }, /not a duration/],
    [{ pollEvery: "5M" }, /not a duration/],
    [{ pollEvery: "0s" }, /too short/],
    [{ leaseTimeout: "30d" }, /too long/],
    [{ copyConcurrency: "1.000" }, /not a whole number/],
    [{ copyConcurrency: "0" }, /not a whole number/],
    [{ copyConcurrency: "[1]" }, /must be a single value/],
    [{ namespace: reference("UNSET") }, /namespace reads the environment variable UNSET, which is not set/],
    [{ namespace: reference("A:-b") }, /not of the form/],
    [{ policies: "{}" }, /policies is empty/],
    [{ policies: `{ a/b: ${policyOn("a")} }` }, /policies."a\/b" has a name that is not safe/],
    [{ policies: `{ a: ${policyOn("a")}, a: ${policyOn("b")} }` }, /line 7, column \d+: policies.a is given twice/],
    [{ policies: `{ a: ${policyOn("a")}, b: ${policyOn("A")} }` }, /policies.b writes to the target database a/],
    [{ policies: `{ a: ${policyOn("a")}, b: ${policyOn("b*", ", rename: { b1: a }")} }` }, /as the policy a does/],
  ])("at the top, %j, is named", (top, message) => {
    expect(mistakeIn(yamlWith(top)).message).toMatch(message);
  });

  it.each<[Lines, RegExp]>([
    [{ exlude: "a" }, /policies.sales.exlude is not a known key. Did you mean "exclude"/],
    [
      { "hive.repl.replica.external.table.base.dir": "file:///b" },
      /another spelling of policies.sales.externalBaseDir/,
    ],
    [{ externalBaseDir: "hdfs://nn/a" }, /externalBaseDir is on hdfs:\/\/nn, which has no entry/],
    [{ externalBaseDir: "file:///staging/sales/a" }, /stages its batches/],
    [{ databases: '["mart_.*"]' }, /not a database's name/],
    [{ databases: "[a b]" }, /not a database's name/],
    [{ databases: '"a,,b"' }, /has a part that is not a database's name/],
    [{ include: '""' }, /include is empty/],
    [{ include: "" }, /include has no value/],
    [{ include: "null" }, /include has no value/],
    [{ include: '"*_tmp"' }, /not a regular expression \(Nothing to repeat\)/],
    [{ include: '"a)|(b"' }, /not a regular expression/],
    [{ include: "orders_*" }, /write \.\* and not \*/],
    [{ include: "orders, items" }, /Put \| between/],
    [{ include: "“orders”" }, /quotation mark/],
    [{ include: "/orders/" }, /slashes/],
    [{ include: "\\p{Alpha}+" }, /means something else/],
    [{ include: '"\\borders"' }, /invisible/],
    [{ include: '"orders\\d"' }, /single quotes/],
    [{ include: "!orders" }, /Remove the tag/],
    [{ rename: "{ sale: x }" }, /rename.sale is not one of the policy's databases/],
    [{ rename: "{ sales: a, SALES: b }" }, /given twice/],
    [{ rename: "{ sales: dr_* }" }, /is a pattern/],
    [{ databases: '"*"', rename: "{ a: x, b: X }" }, /both a and b into the target database x/],
    [{ databases: "[a, b]", rename: "{ a: b }" }, /both a and b into the target database b/],
    [{ autoRecover: "no" }, /not true or false/],
    [{ schedule: "hourly" }, /schedule is "hourly", which is not a schedule/],
    [{ schedule: "10ms" }, /too short/],
    [{ schedule: '"0 0 2 ? * 2"' }, /five fields.*Quartz/],
    [{ schedule: '"61 * * * *"' }, /is not a cron line/],
    [{ schedule: '"0 0 31 2 *"' }, /never comes/],
    [{ timeZone: "Paris" }, /is not a time zone/],
    [{ verify: "{ checksums: true }" }, /verify.schedule is missing/],
  ])("in a policy, %j, is named", (policy, message) => {
    expect(mistakeIn(yamlWith({}, policy)).message).toMatch(message);
  });

  const multiplyingAliases = Array.from({ length: 9 }, (_, level) => {
    return `a${level + 1}: &a${level + 1} [${Array(9).fill(`*a${level}`).join(", ")}]`;
  });

  it.each([
    ["nothing", "# to do\n", /is empty/],
    ["a list", "- a\n", /must be a mapping/],
    ["a tab", "source:\n\tmetastore: a\n", /line 2.*not tabs/],
    ["two documents", `${yamlWith()}---\n${yamlWith()}`, /one document/],
    ["too much", "#".repeat(2 << 20), /larger than 1 MiB/],
    ["deep nesting", "[".repeat(20_000), /not valid YAML/],
    ["aliases that multiply", ["a0: &a0 x", ...multiplyingAliases].join("\n"), /aliases expand/],
    ["an alias of itself", "source: &a { metastore: [*a] }", /single value/],
    ["another encoding", Buffer.from(yamlWith({ staging: "file:///caf\u00e9" }), "latin1"), /UTF-8/],
  ])("in a file of %s is named", (_, content, message) => {
    expect(mistakeIn(content).message).toMatch(message);
  });

  it.each<Lines>([
    { redis: "{ url: http://:hunter2@redis }" },
    { redis: "{ url: hunter2 }" },
    { redis: "{ url: redis://:hunter2#x@redis }" },
    { redis: '{ url: "redis://:hunter2@redis }' },
    { redis: '{ url: "redis://:\\uhunter2@redis" }' },
    { redis: "{ url:redis://:hunter2@redis }" },
    { redis: "{ url: redis://:a,hunter2,b@redis }" },
    { redis: "{ url: redis://:a,hunter2,hunter2,b@redis }" },
    { redis: "{ url: *hunter2 }" },
    { redis: "{ url: !hunter2 a }" },
    { redis: "{ url: redis://:hunter2@a, url: redis://:hunter2@b }" },
    { redis: "redis://:hunter2@redis" },
    { redis: "\n  url: redis://:hunter2@redis\n   oops: 1" },
    { namespace: "redis://:hunter2@redis" },
    { namespace: reference("SECRET") },
    { storage: "{ hdfs://nn: { webhdfs: http://me:hunter2@nn } }" },
  ])("such as %j shows no secret", (top) => {
    expect(inspect(mistakeIn(yamlWith(top), { SECRET: "hunter2!" }), { depth: null })).not.toContain("hunter2");
  });
});

it("takes false for off, which is how Helm passes that on", () => {
  const config = load(yamlWith({ http: "false", bandwidth: "false" }, { brake: "false", keepHistory: "false" }));
  expect(config).toMatchObject({ http: null, bandwidth: null, policies: [{ brake: null, history: null }] });
});
