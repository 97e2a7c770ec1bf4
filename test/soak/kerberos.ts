// Replicates with Kerberos on both metastores and on HDFS for longer than a ticket lasts, once with a keytab and once
// with a ticket cache that kinit renews. It starts a sandbox of its own, and needs the built skep and kinit.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { sandboxConfig } from "../../libs/sandbox/config.ts";
import { SIDES } from "../../libs/sandbox/info.ts";
import { LOOPBACK } from "../../libs/sandbox/ports.ts";
import { startSandbox } from "../../libs/sandbox/sandbox.ts";
import { USER_TICKET_SECONDS } from "../../libs/sandbox/servers/kdc.ts";
import { runSql } from "../../libs/sandbox/sql.ts";
import { Deployment } from "../support/deployment.ts";
import { startProxy } from "../support/loopback-proxy.ts";

/** The last round begins after two tickets' lives, which also outlasts the grace that servers give for clock skew. */
const LAST_ROUND_AFTER_MS = 2 * USER_TICKET_SECONDS * 1000;
const KINIT_EVERY_MS = 45_000;
const PAUSE_MS = 15_000;
const TABLES = ["orders", "visits"];

const { info, stop } = await startSandbox({ kerberos: true, onProgress: console.log });
const { principal, keytab, krb5Conf } = info.kerberos ?? assert.fail("The sandbox has no Kerberos.");
const kinit = (cache: string): unknown =>
  execFileSync("kinit", ["-k", "-t", keytab, "-c", cache, principal], {
    env: { ...process.env, KRB5_CONFIG: krb5Conf },
    timeout: 30_000,
  });

// A connection outlives the ticket that opened it, so these are cut between rounds to make Skep log in again.
const proxies = await Promise.all(
  SIDES.map((side) =>
    startProxy(LOOPBACK, Number(new URL(info.metastores[side]).port), () => ({ request() {}, answer: (data) => data })),
  ),
);
const [source, target] = SIDES.map((side, index) => ({
  ...sandboxConfig(info)[side],
  metastore: `thrift://${LOOPBACK}:${proxies[index]?.port}`,
}));

const cacheOf = (skep: Deployment): string => join(skep.directory, "tickets");
function withCache(): Deployment {
  const skep = new Deployment(info);
  skep.configure({}, { source, target, kerberos: { ticketCache: cacheOf(skep), krb5Conf } });
  kinit(cacheOf(skep));
  return skep;
}
const [renewed, neglected] = [withCache(), withCache()];
const deployments = { keytab: new Deployment(info, {}, { source, target }), "ticket cache": renewed };
const renewal = setInterval(() => kinit(cacheOf(renewed)), KINIT_EVERY_MS);

async function round(skep: Deployment, number: number): Promise<number> {
  await runSql(info, "source", [
    `use ${skep.prefix}`,
    `insert into orders values (${number}, 'new')`,
    ...(number > 1 ? [`update orders set state = 'old' where id = ${number - 1}`] : []),
    `insert into visits partition (day = '${number}') values (${number})`,
  ]);
  await skep.wait();
  let rows = 0;
  for (const table of TABLES) {
    const select = `select * from ${skep.prefix}.${table}`;
    const [wanted, found] = await Promise.all(SIDES.map(async (side) => (await runSql(info, side, select)).sort()));
    assert.deepEqual(found, wanted);
    assert.equal(found?.length, number);
    rows += number;
  }
  return rows;
}

try {
  for (const { prefix } of Object.values(deployments)) {
    await runSql(info, "source", [
      `create database ${prefix}`,
      `create table ${prefix}.orders (id int, state string) stored as orc tblproperties ('transactional' = 'true')`,
      `create external table ${prefix}.visits (id int) partitioned by (day string)`,
    ]);
  }
  const running = Object.values(deployments).map((skep) => skep.start("run"));
  const started = performance.now();
  for (let number = 1, isLast = false; !isLast; number++) {
    isLast = performance.now() - started > LAST_ROUND_AFTER_MS;
    for (const proxy of proxies) for (const mode of ["refuse", "pass"] as const) proxy.setMode(mode);
    for (const [name, skep] of Object.entries(deployments)) {
      const rows = await round(skep, number);
      console.log(`${Math.round((performance.now() - started) / 1000)} s, ${name}: ${rows} equal rows`);
    }
    if (!isLast) await sleep(PAUSE_MS);
  }
  for (const { child, output } of running) {
    assert.equal(child.exitCode, null, output.stderr);
    assert.doesNotMatch(output.stderr, /Kerberos failed|refused the (Kerberos )?login|delegation=|hadoop\.auth=/);
  }

  // Without this, all of the above could pass with tickets that never end.
  const { code, stderr } = await neglected.run("sync", "--timeout", "20s");
  assert.equal(code, 1, stderr);
  assert.match(stderr, /holds no valid ticket.*Run kinit/s);
  console.log("Both ran on with no failed login, and a cache that nobody renewed was refused.");
} catch (error) {
  for (const skep of Object.values(deployments)) {
    for (const { output } of skep.processes) console.error(output.stderr.slice(-3000));
  }
  throw error;
} finally {
  clearInterval(renewal);
  await Promise.all([...Object.values(deployments), neglected].map((skep) => skep.close()));
  await Promise.all([...proxies.map((proxy) => proxy.stop()), stop()]);
}
