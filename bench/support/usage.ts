// What processes use. Read from /proc, so Linux only.
import { readdirSync, readFileSync, readlinkSync } from "node:fs";
import { basename } from "node:path";
import type { Running } from "../../test/support/deployment.ts";

/** Linux's USER_HZ. */
const TICKS_PER_SECOND = 100;

export type CpuSeconds = Record<string, number>;

function statusOf(id: number | string | undefined) {
  const fields = (readFileSync(`/proc/${id}/stat`, "utf8").split(") ")[1] ?? "").split(" ").map(Number);
  const seconds = (at: number) => ((fields[at] ?? 0) + (fields[at + 1] ?? 0)) / TICKS_PER_SECOND;
  return { parent: fields[1], cpuSeconds: seconds(11) };
}

export function usageOf({ child }: Running) {
  const status = readFileSync(`/proc/${child.pid}/status`, "utf8");
  const megabytes = (key: string) =>
    Math.round((Number(new RegExp(`${key}:\\s*(\\d+)`).exec(status)?.[1]) * 1024) / 1e6);
  return {
    cpuSeconds: statusOf(child.pid).cpuSeconds,
    megabytes: megabytes("VmRSS"),
    peakMegabytes: megabytes("VmHWM"),
  };
}

/** Undefined for a process that has nothing to do with the benchmark. */
function roleOf(id: string, sandbox: string): string | undefined {
  if (Number(id) === process.pid) return "benchmark";
  const words = readFileSync(`/proc/${id}/cmdline`, "utf8").split("\0");
  if (statusOf(id).parent === process.pid && words.includes("run")) return words[words.indexOf("run") + 1];
  const side = /^postgres: hive (source|target) /.exec(words[0] ?? "")?.[1];
  if (side) return `${side}-metastore`;
  const home = readlinkSync(`/proc/${id}/cwd`);
  return home.startsWith(`${sandbox}/`) ? basename(home) : undefined;
}

function readAll(sandbox: string): Map<string, { role: string; seconds: number }> {
  const all = new Map<string, { role: string; seconds: number }>();
  for (const id of readdirSync("/proc").filter((name) => /^\d+$/.test(name))) {
    try {
      const role = roleOf(id, sandbox);
      if (role) all.set(id, { role, seconds: statusOf(id).cpuSeconds });
    } catch {
      // It has ended, or is another user's.
    }
  }
  return all;
}

/** The result gives the CPU time that each server and service has used since. A metastore's includes its database's. */
export function watchCpu(sandbox: string): () => CpuSeconds {
  const before = readAll(sandbox);
  return () => {
    const used: CpuSeconds = {};
    for (const [id, { role, seconds }] of readAll(sandbox))
      used[role] = (used[role] ?? 0) + seconds - (before.get(id)?.seconds ?? 0);
    return used;
  };
}
