import { onTestFinished } from "vitest";
import { hdfs, hdfsThrough } from "./hdfs.ts";
import { RecordingProxy } from "./recording-proxy.ts";

export interface Gate {
  /** Config that sends a deployment's storage calls through it. */
  settings: object;
  /** Requests whose `PATH?QUERY` matches are never answered, nor passed on. */
  holds: RegExp | undefined;
  /** The paths of those requests. */
  held: string[];
}

/** Stands before the sandbox's NameNode until the test ends, so that a process can be killed at a chosen call. */
export async function openGate(): Promise<Gate> {
  const proxy = await RecordingProxy.open(hdfs.webhdfs);
  onTestFinished(() => proxy.close());
  const gate: Gate = { settings: { storage: hdfsThrough(proxy) }, holds: undefined, held: [] };
  proxy.before = async ({ path, query }) => {
    if (!gate.holds?.test(`${path}?${query}`)) return;
    gate.held.push(path);
    await new Promise(() => {});
  };
  return gate;
}
