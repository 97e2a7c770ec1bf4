import { once } from "node:events";
import { createServer, type IncomingHttpHeaders, request } from "node:http";
import type { AddressInfo } from "node:net";

export interface Call {
  method: string;
  /** Decoded, and for WebHDFS as the file system spells it. */
  path: string;
  query: URLSearchParams;
  headers: IncomingHttpHeaders;
}

/** Stands before one of the sandbox's storage servers, so that a test counts what reaches it. */
export class RecordingProxy {
  calls: Call[] = [];
  /** Each call waits for this before it is passed on. */
  before: ((call: Call) => Promise<unknown>) | undefined;
  hangsUpOn: ((call: Call) => boolean) | undefined;

  private readonly server = createServer(async (incoming, outgoing) => {
    const { url = "", method = "", headers } = incoming;
    const [path = "", query] = url.replace(/^\/webhdfs\/v1/, "").split("?");
    const call = { method, path: decodeURIComponent(path), query: new URLSearchParams(query), headers };
    this.calls.push(call);
    await this.before?.(call);
    if (this.hangsUpOn?.(call)) return void outgoing.destroy();
    // The Host header is kept, since S3's signature covers it.
    const onward = request(this.upstream, { path: url, method, headers }, (answer) =>
      answer.pipe(outgoing.writeHead(answer.statusCode ?? 502, answer.headers)),
    );
    incoming.pipe(onward.on("error", () => outgoing.destroy()));
  });

  private constructor(private readonly upstream: string) {}

  static async open(upstream: string): Promise<RecordingProxy> {
    const proxy = new RecordingProxy(upstream);
    await once(proxy.server.listen(0, "127.0.0.1"), "listening");
    return proxy;
  }

  get address(): string {
    return `http://127.0.0.1:${(this.server.address() as AddressInfo).port}`;
  }

  forget(): void {
    this.calls = [];
  }

  close(): void {
    this.server.close().closeAllConnections();
  }
}
