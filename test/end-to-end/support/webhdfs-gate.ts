import { once } from "node:events";
import { createServer, request } from "node:http";
import type { AddressInfo } from "node:net";
import { onTestFinished } from "vitest";
import { hive } from "../../support/end-to-end.ts";

export interface Gate {
  /** Config that sends a deployment's storage calls through it. */
  settings: object;
  /** Requests whose URL matches are never answered, nor passed on. */
  holds: RegExp | undefined;
  /** The paths of those requests. */
  held: string[];
}

/** Stands before the sandbox's NameNode until the test ends, so that a process can be killed at a chosen call. */
export async function openGate(): Promise<Gate> {
  const { hdfs } = hive.info;
  if (!hdfs) throw new Error("This test needs a sandbox that was started with --hdfs.");
  const server = createServer((incoming, outgoing) => {
    const { url = "", method, headers } = incoming;
    if (gate.holds?.test(url)) return void gate.held.push(url.replace(/^\/webhdfs\/v1|\?.*/g, ""));
    const onward = request(hdfs.webhdfs, { path: url, method, headers }, (answer) =>
      answer.pipe(outgoing.writeHead(answer.statusCode ?? 502, answer.headers)),
    );
    incoming.pipe(onward.on("error", () => outgoing.destroy()));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const webhdfs = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const gate: Gate = {
    settings: { storage: { [hdfs.uri]: { webhdfs, user: hdfs.user } } },
    holds: undefined,
    held: [],
  };
  return gate;
}
