import { once } from "node:events";
import { Agent, createServer as createHttpServer, request } from "node:http";
import { type AddressInfo, connect, createServer, type Server, type Socket } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import type { HdfsInfo, SandboxInfo } from "../../libs/sandbox/info.ts";
import { LOOPBACK } from "../../libs/sandbox/ports.ts";

/**
 * Stands between Skep and the source's site: its metastore, and the NameNode and DataNode for its files. Each request
 * is held for a round trip, and the first on a connection for one more, which is TCP's handshake.
 */
export class LongLink implements Disposable {
  roundTripMs = 0;
  private readonly servers: Server[] = [];
  private readonly agent = new Agent({ keepAlive: true });
  /** By the server's own origin. */
  private readonly fronts = new Map<string, Promise<string>>();
  private readonly used = new WeakSet<Socket>();

  /** What a config needs to go through it. */
  async settingsFor({ hdfs, metastores }: SandboxInfo): Promise<object> {
    const { uri, user, webhdfs } = hdfs as HdfsInfo;
    return {
      source: { metastore: `thrift://${await this.relay(Number(new URL(metastores.source).port))}` },
      storage: { [uri]: { user, webhdfs: await this.frontOf(webhdfs) } },
    };
  }

  [Symbol.dispose](): void {
    for (const server of this.servers) server.close();
    this.agent.destroy();
  }

  private async hold(socket: Socket): Promise<void> {
    const trips = this.used.has(socket) ? 1 : 2;
    this.used.add(socket);
    if (this.roundTripMs > 0) await sleep(trips * this.roundTripMs);
  }

  private relay(port: number): Promise<string> {
    return this.listen(
      createServer({ noDelay: true }, (near) => {
        const far = connect({ port, host: LOOPBACK, noDelay: true });
        let passed: Promise<unknown> = Promise.resolve();
        near.on("data", (chunk) => {
          passed = Promise.all([passed, this.hold(near)]).then(() => far.write(chunk));
        });
        far.on("error", () => near.destroy()).pipe(near);
        near.on("error", () => {}).on("close", () => far.destroy());
      }),
    );
  }

  /** One HDFS serves both sites, so the path says which a request is for. */
  private frontOf(origin: string): Promise<string> {
    const open = async (): Promise<string> => {
      const server = createHttpServer(async (incoming, outgoing) => {
        const { url: path = "", method, headers, socket } = incoming;
        if (path.startsWith("/webhdfs/v1/source/")) await this.hold(socket);
        const onward = request(origin, { path, method, headers, agent: this.agent }, async (answer) => {
          const dataNode = answer.headers.location && new URL(answer.headers.location).origin;
          if (dataNode && answer.statusCode === 307)
            answer.headers.location = answer.headers.location?.replace(dataNode, await this.frontOf(dataNode));
          answer.pipe(outgoing.writeHead(answer.statusCode ?? 502, answer.headers));
        });
        incoming.pipe(onward.on("error", () => outgoing.destroy()));
      });
      return `http://${await this.listen(server)}`;
    };
    const front = this.fronts.get(origin) ?? open();
    this.fronts.set(origin, front);
    return front;
  }

  private async listen(server: Server): Promise<string> {
    this.servers.push(server);
    await once(server.listen(0, LOOPBACK), "listening");
    return `${LOOPBACK}:${(server.address() as AddressInfo).port}`;
  }
}
