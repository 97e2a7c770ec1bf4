import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";

export interface LoopbackProxy {
  port: number;
  /** "refuse" cuts every connection and each new one; "silent" keeps them open and passes nothing on. */
  setMode(mode: "pass" | "refuse" | "silent"): void;
  /** Connections that a client holds open. */
  connections(): number;
  stop(): Promise<void>;
}

/** Made for each connection. Returning undefined from `answer` cuts it. */
export interface Tap {
  request(data: Buffer): void;
  answer(data: Buffer): Buffer | undefined;
}

/** A loopback proxy, to take a shared server away from one client only. */
export async function startProxy(host: string, port: number, createTap: () => Tap): Promise<LoopbackProxy> {
  const clients = new Set<Socket>();
  let mode = "pass";
  const cutAll = (): void => {
    for (const client of clients) client.destroy();
  };

  const listener = createServer({ noDelay: true }, (client) => {
    if (mode === "refuse") return void client.resetAndDestroy();
    const server = connect({ host, port, noDelay: true });
    const tap = createTap();
    const cut = (): void => {
      client.destroy();
      server.destroy();
      clients.delete(client);
    };
    clients.add(client);
    for (const socket of [client, server]) socket.on("error", cut).on("close", cut);
    client.on("data", (data) => {
      if (mode !== "pass") return;
      tap.request(data);
      server.write(data);
    });
    server.on("data", (data) => {
      if (mode !== "pass") return;
      const answer = tap.answer(data);
      if (answer) client.write(answer);
      else cut();
    });
  });
  await once(listener.listen(0, "127.0.0.1"), "listening");

  return {
    port: (listener.address() as AddressInfo).port,
    setMode(next) {
      // A stream that has had bytes left out cannot go on.
      if (next === "refuse" || mode === "silent") cutAll();
      mode = next;
    },
    connections: () => clients.size,
    async stop() {
      cutAll();
      await new Promise((resolve) => listener.close(resolve));
    },
  };
}
