// Iceberg purges a table's files itself, some time after an ordinary drop. So each drop is followed up for a while.

import { keyOf, nameOf } from "../../model/names.ts";
import type { Table } from "../../model/objects.ts";
import type { ReplicaParts } from "../../replica/parts.ts";
import { messageOf } from "../../support/errors/errors.ts";
import { Removal } from "./removal.ts";

const FOLLOWED_FOR_MS = 3_600_000;
const MOST_FOLLOWED = 10_000;

interface Dropped {
  source: Table;
  /** Of the replica's last metadata file. */
  place: string;
  droppedAt: number;
  lookedAt: number;
}

export class Purges {
  private readonly dropped = new Set<Dropped>();

  add(source: Table, place: string, now: number): void {
    if (this.dropped.size < MOST_FOLLOWED) this.dropped.add({ source, place, droppedAt: now, lookedAt: now });
  }

  /** It looks the less often, the longer ago the drop was. A failure only leaves files behind. */
  async follow(parts: ReplicaParts): Promise<void> {
    const { clock, lease, log } = parts;
    for (const one of this.dropped) {
      const [now, { source, place, droppedAt, lookedAt }] = [clock.elapsed(), one];
      if (now - lookedAt < (now - droppedAt) / 4) continue;
      one.lookedAt = now;
      const isDone = await new Removal(parts, source).removeAll(place).catch((error: unknown) => {
        lease.lost.throwIfAborted();
        log.warn({ name: keyOf(nameOf(source)) }, `Its purged files stay on the target for now: ${messageOf(error)}`);
      });
      if (isDone || now - droppedAt > FOLLOWED_FOR_MS) this.dropped.delete(one);
    }
  }
}
