import type { Policy } from "../../../libs/config/config.ts";
import { createLog } from "../../../libs/log/log.ts";
import type { Metastore } from "../../../libs/metastore/metastore.ts";
import type { Lease } from "../../../libs/service/lease.ts";
import { policyState } from "../../../libs/state/layout.ts";
import type { Tenure } from "../../../services/load-applier/tenure.ts";
import { createMemoryBus } from "../../fakes/memory-bus.ts";
import { createMemoryState } from "../../fakes/memory-state.ts";
import { createMemoryStorage, type MemoryStorageOptions } from "../../fakes/memory-storage.ts";
import { simulatedTime } from "../async/simulated-time.ts";
import { sampleConfig } from "../config/samples.ts";

/** A tenure on fakes, with a lease that is never lost and a target that has no methods. */
export function sampleTenure(policy: object = {}, storageOptions: MemoryStorageOptions = {}) {
  const time = simulatedTime();
  const { clock } = time;
  const [config, state] = [sampleConfig({}, policy), createMemoryState(clock)];
  const lease: Lease = {
    lost: new AbortController().signal,
    assertHeld() {},
    report() {},
    async commit(writes) {
      await state.commit(writes);
    },
  };
  const tenure: Tenure = {
    clock,
    config,
    state,
    log: createLog("silent"),
    bus: createMemoryBus(),
    storage: createMemoryStorage(clock, storageOptions),
    target: {} as Metastore,
    policy: config.policies[0] as Policy,
    lease,
    stored: policyState(state, "main"),
  };
  return { ...time, tenure };
}
