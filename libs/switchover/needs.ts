import type { Policy } from "../config/config.ts";
import type { Metastore, MetastoreReader } from "../metastore/metastore.ts";
import type { Database } from "../metastore/objects.ts";
import { type Promotion, promotionOf } from "../rules/promotion.ts";
import type { Owner } from "../rules/replica-objects.ts";
import type { Dependencies } from "../service/dependencies.ts";

/** A policy with its two sides, in one direction. Unlike a service, a failback writes to either. */
export interface Direction extends Dependencies {
  source: Metastore;
  policy: Policy;
}

export function ownerOf({ config, policy }: Pick<Direction, "config" | "policy">): Pick<Owner, "namespace" | "policy"> {
  return { namespace: config.namespace, policy: policy.name };
}

export async function* databasesIn(metastore: MetastoreReader): AsyncIterable<Database> {
  for (const name of await metastore.databaseNames()) {
    const database = await metastore.database(name);
    if (database) yield database;
  }
}

/** The policy's latest failover that promoted this metastore. */
export async function findPromotion(direction: Direction, metastore: MetastoreReader): Promise<Promotion | undefined> {
  let latest: Promotion | undefined;
  for await (const database of databasesIn(metastore)) {
    const promotion = promotionOf(database, ownerOf(direction));
    if (promotion && promotion.promotedAt > (latest?.promotedAt ?? 0)) latest = promotion;
  }
  return latest;
}
