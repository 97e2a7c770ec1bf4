import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import type { Notification } from "../../libs/catalog/event-log.ts";
import { Message } from "../../libs/catalog/hive/events/message.ts";
import { loadConfig } from "../../libs/config/load-config.ts";
import { type PolicyState, policyState } from "../../libs/state/layout.ts";
import type { State } from "../../libs/state/state.ts";
import { createLog } from "../../libs/support/log.ts";
import { openState } from "../../services/cli/store.ts";
import { Deployment, dirtied } from "../../test/support/deployment.ts";
import type { Warehouses } from "../../test/support/warehouses.ts";
import { type Sample, timed } from "./measure.ts";
import { mapValues } from "./statistics.ts";
import { usageOf } from "./usage.ts";

const POLL_MS = 20;
const LIMIT_MS = 3_600_000;
/** Long enough for what follows a run, such as tidying scratch space, to stay out of the next one's time. */
const SETTLE_MS = 1_500;

/** A version marker does not, nor does the transaction without a write id that tells the compactor what was written. */
function changesReplica(notification: Notification): boolean {
  const { eventType } = notification;
  if (eventType === "COMMIT_TXN") return new Message(notification).ids("writeIds").length > 0;
  return eventType !== "ALTER_DATABASE" && eventType !== "OPEN_TXN";
}

/** Skep's four processes, with their default settings, keeping one database's replica under a name of its own. */
export class Replicator implements AsyncDisposable {
  private readonly deployment: Deployment;
  private services: Partial<ReturnType<Deployment["startServices"]>> = {};
  private state: State | undefined;
  /** The database's name on the target. */
  readonly replica: string;

  constructor(
    private readonly hive: Warehouses,
    database: string,
    policy: object = {},
    settings: object = {},
  ) {
    this.deployment = new Deployment(hive.info);
    this.replica = this.deployment.prefix;
    this.deployment.configure({ databases: [database], rename: { [database]: this.replica }, ...policy }, settings);
  }

  /** The time includes starting the processes. */
  async bootstrap(): Promise<Sample> {
    const basics = { config: loadConfig(this.deployment.configFile), log: createLog("error") };
    this.state = await openState({ basics }, {});
    return this.timedUntilLevel(() => {
      this.services = this.deployment.startServices();
    });
  }

  /** Leaves the events that follow in the source's log, so that `catchUp` has all the work still to do. */
  async fallBehind(): Promise<void> {
    await this.services.tailer?.stop();
  }

  /** The time includes starting the tailer. */
  catchUp(): Promise<Sample> {
    return this.timedUntilLevel(() => {
      this.services.tailer = this.deployment.start("run", "tailer");
    });
  }

  /** Resolves once the target has all that the source has logged by now. */
  async becomeLevel(): Promise<void> {
    const eventId = await this.hive.metastores.source.currentEventId();
    const { dirty, loadCursor }: PolicyState = policyState(this.state as State, "main");
    for (const deadline = Date.now() + LIMIT_MS; Date.now() < deadline; await sleep(POLL_MS)) {
      const cursor = await loadCursor.get();
      if (cursor && cursor.sequence > 0 && cursor.eventId >= eventId && (await dirty.count()) === 0) return;
      for (const [name, { output }] of Object.entries(this.services))
        assert.equal(output.code, null, `The ${name} ended: ${output.stderr}`);
    }
    assert.fail("Skep did not catch up.");
  }

  /** Each table that needed a resync after its bootstrap, with the reason. */
  dirtied(): string[] {
    return dirtied(this.services["load-applier"]?.output.stderr ?? "");
  }

  usage() {
    return mapValues(this.services, usageOf);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.state?.close();
    await this.deployment.close();
  }

  private async timedUntilLevel(begin: () => void): Promise<Sample> {
    const { target } = this.hive.metastores;
    const sample = await timed(this.hive, async () => {
      begin();
      await this.becomeLevel();
    });
    // The clock stopped at Skep's own word. The target's log shows whether a change came later.
    const end = await target.currentEventId();
    await sleep(SETTLE_MS);
    const late = (await target.notifications(end, 100)).filter(changesReplica);
    assert.deepEqual(late, []);
    return sample;
  }
}
