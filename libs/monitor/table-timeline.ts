import type { Config, Policy } from "../config/config.ts";
import { nameFromKey } from "../model/names.ts";
import type { PastChange } from "../restore/changes.ts";
import type { Storage } from "../storage/storage.ts";
import type { Clock } from "../support/clock/clock.ts";
import { messageOf } from "../support/errors/errors.ts";
import { Cached } from "./cached.ts";

const CHANGES_SHOWN = 100;
const NAMES_KEPT = 8;

export interface TimelineNeeds {
  clock: Clock;
  config: Pick<Config, "namespace">;
  storage(): Promise<Storage>;
}

export interface TableTimeline {
  /** The latest first. */
  changes: PastChange[];
  moreChanges: number;
  /** Why the changes could not be read. */
  problem: string | null;
}

/** Reads what happened to a name from the history. A busy table's is long, so it is read the less often. */
export class TableTimelines {
  private readonly names = new Map<string, Cached<TableTimeline>>();

  constructor(
    private readonly needs: TimelineNeeds,
    private readonly policy: Policy,
  ) {}

  of(key: string): Promise<TableTimeline> {
    const cached = this.names.get(key) ?? new Cached(this.needs.clock, () => this.read(key));
    this.names.set(key, cached);
    for (const old of [...this.names.keys()].slice(0, -NAMES_KEPT)) this.names.delete(old);
    return cached.get({ keepMs: 1_000, keepTimesCost: 20, waitMs: 1_000 });
  }

  private async read(key: string): Promise<TableTimeline> {
    const { config, storage } = this.needs;
    const { listChanges } = await import("../restore/changes.ts");
    try {
      const { changes } = await listChanges({ config, storage: await storage() }, this.policy, nameFromKey(key));
      const shown = changes.slice(0, CHANGES_SHOWN);
      return { changes: shown, moreChanges: changes.length - shown.length, problem: null };
    } catch (error) {
      return { changes: [], moreChanges: 0, problem: messageOf(error) };
    }
  }
}
