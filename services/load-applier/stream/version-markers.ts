import { MetastoreError } from "../../../libs/catalog/metastore.ts";
import { INCOMPATIBLE, LAST_ID, numberIn, VERSION_MARKER } from "../../../libs/catalog/replicas/bookkeeping.ts";
import { markedWithStore, storeKindOf } from "../../../libs/catalog/replicas/replica-databases.ts";
import { NeedsResync } from "../../../libs/model/failures.ts";
import { greatest } from "../../../libs/model/ids.ts";
import { databaseName, keyOf, nameFromKey } from "../../../libs/model/names.ts";
import { CATALOG_CALLS_AT_ONCE } from "../../../libs/support/async/budgets.ts";
import { mapConcurrently } from "../../../libs/support/async/concurrency.ts";
import { markFailed, withRetries } from "../attempt.ts";
import { checkedDatabase, markRevivedDatabases } from "../catalog/databases.ts";
import type { Context } from "../context.ts";
import { distrustUnconfirmed } from "../takeover.ts";
import { nameClaims, recordClaim } from "./claims.ts";
import type { Scheduler } from "./scheduler.ts";
import type { Waits } from "./waits.ts";

/**
 * Keeps two parameters on each database of the target. `repl.last.id` is the event as of which all its tables are
 * shown. The version marker rises after something in it was written, which shows when the target goes back in time.
 */
export class VersionMarkers {
  private turn = 0;
  private outagesHandled = 0;

  /** `outages` counts the times that the target has been found away. */
  constructor(
    private readonly context: Context,
    private readonly scheduler: Scheduler,
    private readonly waits: Waits,
    private readonly outages: () => number,
  ) {}

  /** Those that were written, and one of the others, whose position moves on with the source's log. */
  markSome(): Promise<void> {
    const all = [...this.context.databases];
    const written = this.context.ledger.unconfirmed.keys().map((key) => nameFromKey(key).database);
    return this.mark([...written, ...all.splice(this.turn++ % all.length, 1)]);
  }

  markAll(): Promise<void> {
    return this.mark([...this.context.databases]);
  }

  private async mark(databases: string[]): Promise<void> {
    const { ledger } = this.context;
    const { cursor, lanes } = this.scheduler;
    const behind = new Set(ledger.dirty.keys().map((key) => nameFromKey(key).database));
    // Until a generation's first dump has marked the databases dirty, its cursor says nothing of them.
    const position = cursor.sequence === 0 ? undefined : cursor.eventId;
    await mapConcurrently([...new Set(databases)], CATALOG_CALLS_AT_ONCE, (database) =>
      lanes.run([recordClaim(database)], () => this.write(database, behind.has(database) ? undefined : position)),
    );
    const outages = this.outages();
    if (outages === this.outagesHandled) return;
    // It may have come back without its last writes, as after a failover of its database.
    await Promise.all(
      ledger.unconfirmed
        .keys()
        .map(nameFromKey)
        .map((name) =>
          lanes.run(nameClaims(name), async () => {
            distrustUnconfirmed(ledger, name, "It was written just before the target went away.");
            this.waits.blockAll(name);
          }),
        ),
    );
    for (const name of await markRevivedDatabases(this.context)) this.waits.blockAll(name);
    this.outagesHandled = outages;
  }

  private async write(database: string, eventId: bigint | undefined): Promise<void> {
    const { clock, config, databases, history, ledger, target } = this.context;
    const name = databaseName(database);
    const written = ledger.unconfirmed
      .entries()
      .filter(([key]) => nameFromKey(key).database === database && !ledger.inFlight.has(key));
    try {
      // A database that is dropped has nowhere to keep a version marker, and a dirty one needs none.
      const held =
        databases.has(database) && !ledger.isDirty(name) ? await checkedDatabase(this.context, database) : undefined;
      if (this.outages() > this.outagesHandled) return;
      const hasMoved = held && eventId !== undefined && eventId !== numberIn(held, LAST_ID);
      if (held && (written.length > 0 || hasMoved || storeKindOf(held) !== config.store.kind)) {
        // From the clock, so that a late write by an earlier applier is not taken for this one.
        const versionMarker = greatest((numberIn(held, VERSION_MARKER) ?? 0n) + 1n, BigInt(clock.now()));
        const parameters = new Map(held.parameters).set(VERSION_MARKER, String(versionMarker));
        if (eventId !== undefined) parameters.set(LAST_ID, String(eventId));
        // Hive sets it when a replay is aborted from outside, which a resync makes up for.
        parameters.delete(INCOMPATIBLE);
        const wanted = markedWithStore({ ...held, parameters }, config.store);
        await withRetries({ clock, signal: this.context.lease.lost }, () => target.alterDatabase(wanted));
        ledger.versionMarkers.set(keyOf(name), versionMarker);
      }
      if (held) ledger.setOmission(name, "stamp", undefined);
      // If the applier dies before the history has a change, this is what brings the resync that gives it a new base.
      for (const [key, entry] of written)
        if (ledger.unconfirmed.get(key) === entry && history.log?.isDurable(key) !== false)
          ledger.unconfirmed.delete(key);
    } catch (error) {
      if (error instanceof MetastoreError) {
        const reason = `Its repl.last.id could not be written, and Skep keeps trying. ${error.message}`;
        return ledger.setOmission(name, "stamp", { kind: "incomplete", reason });
      }
      if (!(error instanceof NeedsResync)) throw error;
      markFailed(this.context, { names: [name], keepsWrites: false }, error);
      this.waits.blockAll(name);
    }
  }
}
