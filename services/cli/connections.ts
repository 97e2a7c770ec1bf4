import type { Bus } from "../../libs/bus/bus.ts";
import { systemClock } from "../../libs/clock/system-clock.ts";
import type { Config } from "../../libs/config/config.ts";
import { UsageError } from "../../libs/errors/errors.ts";
import type { Log } from "../../libs/log/log.ts";
import type { Metastore } from "../../libs/metastore/metastore.ts";
import { connectMetastore } from "../../libs/metastore/thrift-metastore.ts";
import type { Dependencies } from "../../libs/service/dependencies.ts";
import { checkStateVersion } from "../../libs/service/lease.ts";
import type { State } from "../../libs/state/state.ts";
import type { Storage } from "../../libs/storage/storage.ts";

interface Closable {
  close(): Promise<void>;
}

/** The servers in a config. A client's library is loaded only if it is asked for, which keeps each process small. */
export class Connections {
  private readonly opened = new Map<string, Promise<Closable>>();
  readonly basics: Pick<Dependencies, "config" | "clock" | "log">;

  constructor(config: Config, log: Log) {
    this.basics = { config, log, clock: systemClock };
  }

  metastore(side: "source" | "target"): Promise<Metastore> {
    return this.once(side, async () => connectMetastore(this.basics.config[side], `${side}.metastore`));
  }

  bus(): Promise<Bus> {
    const { config, log } = this.basics;
    return this.once("bus", async () =>
      (await import("../../libs/bus/kafka-bus.ts")).connectKafka(this.servers().kafka, config.namespace, log),
    );
  }

  async state(): Promise<State> {
    const { config, log } = this.basics;
    const state = await this.once("state", async () =>
      (await import("../../libs/state/redis-state.ts")).connectRedis(this.servers().redis.url, config.namespace, log),
    );
    await checkStateVersion(state);
    return state;
  }

  private servers(): Extract<Config["store"], { kind: "servers" }> {
    const { store } = this.basics.config;
    if (store.kind === "servers") return store;
    throw new UsageError("Embedded mode is not supported yet.", "Give kafka and redis.");
  }

  storage(): Promise<Storage> {
    return this.once("storage", async () =>
      (await import("../../libs/storage/open-storage.ts")).openStorage(this.basics.config.storage),
    );
  }

  async close(): Promise<void> {
    await Promise.allSettled([...this.opened.values()].map(async (client) => (await client).close()));
  }

  private once<Client extends Closable>(name: string, open: () => Promise<Client>): Promise<Client> {
    const client = (this.opened.get(name) as Promise<Client> | undefined) ?? open();
    this.opened.set(name, client);
    return client;
  }
}

export async function withConnections<Result>(
  { config, log }: { config: Config; log: Log },
  work: (connections: Connections) => Promise<Result>,
): Promise<Result> {
  const connections = new Connections(config, log);
  return work(connections).finally(() => connections.close());
}
