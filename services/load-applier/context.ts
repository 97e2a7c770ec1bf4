import type { Owner } from "../../libs/catalog/replicas/replica-databases.ts";
import type { TargetParts, TargetWork } from "../../libs/formats/target-format.ts";
import type { Moment } from "../../libs/history/entries.ts";
import type { Namesakes } from "../../libs/replica/namesakes.ts";
import type { Adoption } from "../../libs/state/layout.ts";
import type { RecentTables } from "./catalog/recent-tables.ts";

/** All the parts of one policy's applier. A function that needs only a few names those. */
export interface Context extends TargetParts {
  owner: Owner;
  /** The generation's, if it is a take-over. */
  adoption?: Adoption;
  recentTables: RecentTables;
  namesakes: Namesakes;
  /** The source's databases whose replica is known to be this policy's. */
  databases: Set<string>;
}

/** The context of one change. */
export interface Work extends Context, TargetWork {
  /** When the source was as the change says. */
  moment: Moment | undefined;
}
