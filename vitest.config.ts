import { defineConfig } from "vitest/config";
import { Sequencer } from "./test/support/sequencer.ts";

/** They purge or garble the source's log, count its events, add a catalog, or need a cleaner that no open transaction holds back. */
const ALONE = [
  "contract/metastore",
  "end-to-end/bad-input",
  "end-to-end/catalogs",
  "end-to-end/four-processes",
  "end-to-end/hidden-commit",
  "end-to-end/not-replicated",
  "end-to-end/rebalance",
  "end-to-end/recovery",
  "end-to-end/restore-compacted",
  "end-to-end/scope",
  "end-to-end/stream",
  "end-to-end/transactions-open",
  "end-to-end/transactions-repeats",
  "end-to-end/transactions-sql",
].map((name) => `test/${name}.test.ts`);

/** The main job, run again with no Kafka and Redis, since that is the default. */
const ALSO_EMBEDDED = [
  "stream",
  "transactions-sql",
  "transactions-repeats",
  "moving-files",
  "local-disk",
  "source-lost",
  "failover",
].map((name) => `test/end-to-end/${name}.test.ts`);

/** They wait out the time limits of real sockets, on timers of undici's that no test can advance. */
const TIMEOUTS = ["webhdfs-name-nodes", "webhdfs-storage"].map((name) => `test/unit/storage/${name}.test.ts`);

/** They use no metastore, so they can run beside those that need one to themselves. */
const WITHOUT_HIVE = ["bus", "embedded", "state", "storage"].map((name) => `test/contract/${name}*.test.ts`);

const REAL = {
  globalSetup: ["test/support/global-setup.ts"],
  setupFiles: ["test/support/shared-worker.ts"],
  isolate: false,
  testTimeout: 300_000,
  hookTimeout: 300_000,
};
const EMBEDDED = { env: { SKEP_TEST_STORE: "embedded" } };
// Every file shares one sandbox. Most run side by side. Then come those that need it to themselves, and beside them
// the tests that need no metastore.
const FIRST = { maxWorkers: 3, sequence: { groupOrder: 1 } };
const THEN = { maxWorkers: 2, sequence: { groupOrder: 2 } };
const IN_TURN = { ...THEN, setupFiles: [...REAL.setupFiles, "test/support/take-turn.ts"] };
const UNIT = { ...THEN, testTimeout: 20_000 };

export default defineConfig({
  test: {
    sequence: { sequencer: Sequencer },
    projects: [
      {
        ...UNIT,
        name: "unit",
        include: ["test/unit/**/*.test.ts"],
        exclude: TIMEOUTS,
        isolate: false,
        setupFiles: ["test/unit/fresh-modules.ts"],
      },
      { ...UNIT, name: "timeouts", include: TIMEOUTS },
      { ...THEN, name: "simulation", include: ["test/simulation/*.test.ts"], testTimeout: 300_000 },
      {
        ...REAL,
        ...FIRST,
        name: "real",
        include: ["test/contract/**/*.test.ts", "test/end-to-end/**/*.test.ts"],
        exclude: [...ALONE, ...WITHOUT_HIVE],
      },
      { ...REAL, ...THEN, name: "real-without-hive", include: WITHOUT_HIVE },
      { ...REAL, ...FIRST, ...EMBEDDED, name: "real-embedded", include: ALSO_EMBEDDED, exclude: ALONE },
      { ...REAL, ...IN_TURN, name: "real-alone", include: ALONE },
      {
        ...REAL,
        ...IN_TURN,
        ...EMBEDDED,
        name: "real-embedded-alone",
        include: ALSO_EMBEDDED.filter((file) => ALONE.includes(file)),
      },
    ].map((test) => ({ test })),
  },
});
