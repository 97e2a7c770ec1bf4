// Kills, freezes and starves the real stack while a source is written, and compares both warehouses after each kind
// of fault. At the end it restores an earlier moment. It starts a sandbox of its own, since it restarts Kafka and expires the source's log. Linux only.
// HDFS sets a block's space aside for each killed writer, so give a long run a sandbox on a large disk.
//   --embedded       runs Skep on the embedded store, whose loss then stands in for the broker's
//   --sandbox DIR    uses a sandbox that is running, and so does nothing but kill Skep's own processes
import assert from "node:assert/strict";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { onSandbox } from "../../bench/support/sandbox.ts";
import type { Side } from "../../libs/sandbox/info.ts";
import { SERVICES } from "../../services/cli/services.ts";
import type { Running } from "../support/deployment.ts";
import { emptyState, suspend } from "../support/deployment-store.ts";
import { Random } from "../support/random.ts";
import { FormatWrites } from "./format-writes.ts";
import { killServer } from "./sandbox-servers.ts";
import { Writes } from "./writes.ts";

const { values } = parseArgs({
  options: {
    seed: { type: "string", default: "1" },
    kills: { type: "string", default: "200" },
    embedded: { type: "boolean", default: false },
    sandbox: { type: "string" },
  },
});
type Rows = Record<"plain" | "formats", Record<string, string[]>>;

const random = new Random(Number(values.seed));
const KILLS_PER_COMPARISON = 25;
const LEASE_MS = 2_000;
const KILLS = Number(values.kills);
assert(Number.isInteger(KILLS) && KILLS >= 0, "--kills takes a whole number.");
process.env.SKEP_SANDBOX_DIR = values.sandbox ?? "";
process.env.SKEP_TEST_STORE = values.embedded ? "embedded" : "servers";

await onSandbox(
  async (hive, skep, info) => {
    skep.configure({}, { leaseTimeout: `${LEASE_MS}ms`, target: { metastore: info.metastores.target, timeout: "3s" } });
    const writes = new Writes(hive, skep.prefix, new Random(Number(values.seed) + 1));
    const formats = await FormatWrites.make(hive, `${skep.prefix}_formats`, new Random(Number(values.seed) + 2));
    const services = skep.startServices();
    /** Moments at which the source was quiet and the replica level, with the source's rows then. */
    const moments: { time: string; rows: Rows }[] = [];
    let broker: Running | undefined;

    const rowsOn = async (side: Side, prefix = ""): Promise<Rows> => ({
      plain: await hive.contents(side, prefix + skep.prefix),
      formats: await formats.contents(side, prefix + formats.database),
    });

    async function underWrites(fault: string, work: () => Promise<void>): Promise<void> {
      const startedAt = performance.now();
      const statements = await writes.during(() =>
        formats.during(async () => {
          await sleep(1_000);
          await work();
          await sleep(2_000);
        }),
      );
      const quietAt = performance.now();
      await skep.wait();
      const caughtUpIn = Math.round(performance.now() - quietAt) / 1000;
      const [source, target] = [await rowsOn("source"), await rowsOn("target")];
      assert.deepEqual(target, source);
      moments.push({ time: new Date().toISOString(), rows: source });
      assert.deepEqual(await hive.replays(skep.prefix), []);
      const seconds = Math.round((quietAt - startedAt) / 1000);
      const equalRows = Object.values(target).flatMap(Object.values).flat().length;
      console.log(JSON.stringify({ fault, seconds, statements, caughtUpIn, equalRows }));
    }

    /** The replica must stand alone, and its history must give the moment halfway back. */
    async function loseSourceAndRestore(): Promise<void> {
      const [halfway, last] = [moments[Math.floor((moments.length - 1) / 2)], moments.at(-1)];
      if (!halfway || !last) return;
      await skep.stopAll();
      const managed = [skep.prefix, formats.database].map((name) => hive.metastores.source.database(name));
      const homes = (await Promise.all(managed)).map((one) => one?.managedLocationUri ?? one?.locationUri ?? "");
      for (const home of [formats.home, ...homes]) await hive.storage.rename(home, `${home}-hidden`);
      assert.deepEqual(await rowsOn("target"), last.rows);
      for (const database of [skep.prefix, formats.database])
        await skep.report("restore", database, "--at", halfway.time, "--as", `restored_${database}`);
      assert.deepEqual(await rowsOn("target", "restored_"), halfway.rows);
      console.log(JSON.stringify({ restored: halfway.time, statementsByTable: formats.counts }));
    }

    async function killOne(): Promise<void> {
      const name = random.pick(SERVICES);
      // A process that is still starting has nothing to lose.
      for (let polls = 0; services[name].output.stderr === "" && polls < 40; polls++) await sleep(100);
      await sleep(random.below(400));
      await services[name].stop("SIGKILL");
      services[name] = skep.start("run", name);
    }

    async function restartBroker(): Promise<void> {
      const start = killServer(info.directory, "kafka");
      await sleep(3_000);
      // Otherwise it waits two minutes for its earlier self's session to end.
      broker = start("--override", "broker.session.timeout.ms=9000");
      await sleep(15_000);
      assert.equal(broker.child.exitCode, null, broker.output.stdout + broker.output.stderr);
    }

    async function loseStore(): Promise<void> {
      await Promise.all(SERVICES.map((name) => services[name].stop("SIGKILL")));
      rmSync(join(skep.directory, ".skep"), { recursive: true });
      Object.assign(services, skep.startServices());
    }

    async function breakServers(): Promise<void> {
      if (values.embedded) await underWrites("every process is killed and the store is lost", loseStore);
      else await underWrites("the broker is killed and restarted", restartBroker);
      await underWrites("the state is emptied", () => emptyState(skep));
      await underWrites("the applier is stopped past its lease, and continued", async () => {
        const standby = skep.start("run", "load-applier");
        await suspend(skep, services["load-applier"]);
        await sleep(4 * LEASE_MS);
        services["load-applier"].child.kill("SIGCONT");
        assert.match(standby.output.stderr, /Loading dumps/);
      });
      await underWrites("the log expires", async () => {
        await services.tailer.stop();
        await sleep(2_000);
        await hive.backingSql("source", `delete from "NOTIFICATION_LOG"`);
        services.tailer = skep.start("run", "tailer");
      });
      assert.match(services.tailer.output.stderr, /before they were read/);
    }

    try {
      await skep.wait();
      for (let kills = 0; kills < KILLS; kills += KILLS_PER_COMPARISON) {
        const count = Math.min(KILLS_PER_COMPARISON, KILLS - kills);
        await underWrites(`SIGKILLs ${kills + 1} to ${kills + count}`, async () => {
          for (let left = count; left > 0; left--) await killOne();
        });
      }
      if (!values.sandbox) await breakServers();
      await loseSourceAndRestore();
    } finally {
      await skep.stopAll();
      await broker?.stop("SIGKILL");
      await formats.close();
    }
  },
  { hasSpark: true },
);
