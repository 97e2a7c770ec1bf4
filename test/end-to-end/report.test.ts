import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { deploy, hive } from "../support/end-to-end.ts";
import { createDays, insertRow } from "./support/plain-writes.ts";

test("a report has the lag across a restart, an outage, a removal and the tables that were verified", async () => {
  const { skep, database, name, sql } = await deploy({ brake: "off" }, { http: "off" });
  const days = await createDays(database, "days", ["mon", "tue"]);
  await createDays(database, "other", ["mon"]);
  const running = skep.start("run");
  await skep.wait();
  await sql("alter table days drop partition (day = 'tue')");
  await skep.wait();
  await skep.report("pause");
  await insertRow(days, "mon", 2, "second");
  const worst = async () => (await skep.report("report")).rpo.worstSeconds;
  await expect.poll(worst, { timeout: 60_000, interval: 1_000 }).toBeGreaterThanOrEqual(5);
  await running.stop("SIGKILL");
  await skep.report("resume");
  await skep.sync();
  await hive.write(`${await hive.locationOf("target", name("other"))}/day=mon/stranger`, "9,stranger\n");
  expect((await skep.run("verify")).code).toBe(1);

  const file = join(skep.directory, "report.html");
  const report = await skep.report("report", "--since", "1h", "--html", file);
  expect(report.rpo.worstSeconds).toBeGreaterThanOrEqual(5);
  expect(report.outages.flatMap(({ causes }) => causes)).toContain("Paused");
  expect(report).toMatchObject({
    removals: [{ name: `${database}.days`, action: "partitions dropped", partitions: ["day=tue"] }],
    verifications: [{ passed: [`${database}.days`], others: [{ name: `${database}.other`, verdict: "drift" }] }],
  });
  expect(readFileSync(file, "utf8")).toContain("Partitions were dropped: day=tue.");
  expect((await skep.run("report")).stdout).toMatch(/RPO +median[\s\S]*Paused[\s\S]*day=tue[\s\S]*1 table passed/);
  expect((await skep.run("history")).stdout).toMatch(/days: Partitions were dropped: day=tue\..*\n +skep restore/);
});
