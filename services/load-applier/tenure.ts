import type { Policy } from "../../libs/config/config.ts";
import type { Dependencies } from "../../libs/service/dependencies.ts";
import type { Lease } from "../../libs/service/lease.ts";
import type { PolicyState } from "../../libs/state/layout.ts";

export type Needs = Omit<Dependencies, "source">;

/** One process's turn as a policy's applier. */
export interface Tenure extends Needs {
  policy: Policy;
  lease: Lease;
  stored: PolicyState;
  /** No snapshot will come, so a transaction that cannot arrive whole must not arrive in part. */
  isSourceLost?: boolean;
}
