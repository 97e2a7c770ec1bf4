import { readFileSync } from "node:fs";
import { readSandbox, type SandboxInfo, startSandbox } from "../libs/sandbox/sandbox.ts";
import { Deployment, type Running } from "../test/support/deployment.ts";
import { Warehouses } from "../test/support/warehouses.ts";

/** Linux's USER_HZ. */
const TICKS_PER_SECOND = 100;

export const sleep = (milliseconds: number) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/** Runs on the sandbox in SKEP_SANDBOX_DIR, or else on one of its own. The source gets an empty database. */
export async function onSandbox(
  work: (hive: Warehouses, skep: Deployment, info: SandboxInfo) => Promise<void>,
): Promise<void> {
  const directory = process.env.SKEP_SANDBOX_DIR;
  const { info, stop } = directory
    ? { info: await readSandbox(directory), stop: undefined }
    : await startSandbox({ hdfs: true, postgres: true, s3: true });
  const hive = new Warehouses(info);
  const skep = new Deployment(info);
  try {
    await hive.sql("source", `create database ${skep.prefix}`);
    await work(hive, skep, info);
  } finally {
    await Promise.all([skep.close(), hive.close()]);
    await stop?.();
  }
}

export function percentile(values: number[], share: number): number {
  return (
    values.toSorted((one, other) => one - other)[Math.min(values.length - 1, Math.floor(values.length * share))] ??
    Number.NaN
  );
}

export function summarize(milliseconds: number[]) {
  const at = (share: number) => Math.round(percentile(milliseconds, share));
  return { count: milliseconds.length, medianMs: at(0.5), p99Ms: at(0.99), worstMs: at(1) };
}

/** Read from /proc, so Linux only. */
export function usageOf({ child }: Running) {
  const fields = readFileSync(`/proc/${child.pid}/stat`, "utf8").split(") ")[1]?.split(" ") ?? [];
  const status = readFileSync(`/proc/${child.pid}/status`, "utf8");
  const megabytes = (key: string) =>
    Math.round((Number(new RegExp(`${key}:\\s*(\\d+)`).exec(status)?.[1]) * 1024) / 1e6);
  return {
    cpuSeconds: (Number(fields[11]) + Number(fields[12])) / TICKS_PER_SECOND,
    megabytes: megabytes("VmRSS"),
    peakMegabytes: megabytes("VmHWM"),
  };
}

export function mapValues<Value, Result>(
  object: Record<string, Value>,
  map: (value: Value, key: string) => Result,
): Record<string, Result> {
  return Object.fromEntries(Object.entries(object).map(([key, value]) => [key, map(value, key)]));
}
