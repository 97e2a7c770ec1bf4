import type { Recorder } from "../history/recorder.ts";
import type { LeaseHolder } from "../leases/lease-holder.ts";
import type { TableName } from "../model/objects.ts";
import type { Storage } from "../storage/storage.ts";
import type { Lanes } from "../support/async/lanes.ts";
import type { Copies } from "./copies.ts";
import type { DirectoryClaims } from "./directory-claims.ts";
import type { EqualDirectories } from "./equal-directories.ts";
import type { Urgency } from "./fetch.ts";
import type { Freshness } from "./freshness.ts";
import type { KnownCopies } from "./known-copies.ts";
import type { Origins } from "./origins.ts";
import type { Permissions } from "./permissions.ts";

/** Is told before a table's files shrink, and may refuse that. */
export interface SizeLimit {
  correct(name: TableName, bytes: number): void;
  resizing(name: TableName, sizes: { before: number; after: number }, change: () => Promise<void>): Promise<void>;
}

/** What one policy's transfers share. */
export interface Transfers extends Pick<LeaseHolder, "clock" | "config" | "policy" | "storage"> {
  /** Not guarded, so that a source that has died holds up nothing that can be done without it. */
  sourceStorage: Storage;
  brake: SizeLimit;
  history: Recorder;
  copies: Copies;
  origins: Origins;
  freshness: Freshness;
  equalDirectories: EqualDirectories;
  knownCopies: KnownCopies;
  permissions: Permissions;
  claims: DirectoryClaims;
  /** One writer for each directory on the target. */
  paths: Lanes;
}

export interface TransferWork extends Transfers {
  /** Ends a wait for copies. A call that is under way is always waited for. */
  signal: AbortSignal;
  urgency: Urgency;
}
