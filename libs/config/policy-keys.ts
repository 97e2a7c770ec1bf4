// The keys of the entries under `policies`.
import { type Keys, REQUIRED } from "./keys.ts";

export const POLICY_KEYS = {
  databases: [REQUIRED, "Source databases, in any case. `*` stands for any text."],
  externalBaseDir: [
    REQUIRED,
    "An external table goes to this directory plus its source path. Managed tables go where the target metastore puts them.",
  ],
  paths: [
    "none",
    "From a source directory to [another place](locations.md#paths) for what is in it. The longest prefix wins, and beats `externalBaseDir`.",
  ],
  failbackBaseDir: [
    "in the source's warehouse",
    "After a [failback](../recover/failover.md#external-tables), the same for external tables that the source never had.",
  ],
  include: ["all", "A JavaScript regular expression for a whole table name, in any case: `orders.*|items`."],
  exclude: ["none", "The same, for tables to leave out. It beats `include`."],
  rename: ["none", "From a source database to its name on the target: `{ sales: sales_dr }`."],
  partitions: [
    "all",
    'For a table, [which partitions](reshaping.md#partitions) to copy: `{ logs.clicks: "day >= current_date - 30" }`.',
  ],
  data: [
    "`copy`",
    "With `none`, [only metadata](reshaping.md#data) is replicated, and both sides read the same files.",
  ],
  convert: [
    "none",
    "With `external`, managed tables [become external ones](reshaping.md#convert), insert-only ACID ones too.",
  ],
  schedule: [
    "`continuous`",
    "Or an interval such as `1h`, or a cron line: see [schedules](../operate/operations.md#schedules).",
  ],
  timeZone: ["`UTC`", "Of the policy's cron lines and of `current_date`, as in `Europe/Paris`."],
  sweepEvery: [
    "`5m`",
    "In continuous mode, how often [a sweep](../internals/files.md#the-sweep) looks for what changed without an event.",
  ],
  verify: ["none", "Runs `skep verify` [on a schedule](#scheduled-verification)."],
  externalOrder: ["`data-first`", "With `metadata-first`, external tables appear before their files."],
  permissions: [
    "`source`",
    "Copies get their originals' [permissions](../operate/permissions.md). With `target`, they get the target's defaults.",
  ],
  preserveAttributes: ["`false`", "Keeps owners too, which takes a superuser. Changing it compares every table again."],
  allowUnencrypted: [
    "`false`",
    "Copies [encrypted files](../operate/permissions.md#encryption) to a place that does not encrypt.",
  ],
  allowCopyTimes: [
    "`false`",
    "Accepts that on an object store, [Delta's `TIMESTAMP AS OF`](formats.md#delta-lake) goes by when each commit was copied.",
  ],
  ignoreProperties: [
    "none",
    "A regular expression for the keys of [properties](locations.md#properties) that may go on naming the source's files.",
  ],
  brake: [
    "half, above 10 tables or 100 GB",
    "A share such as `25%`, or `off`: see [the brake](../recover/failing-table.md#the-brake).",
  ],
  keepHistory: ["`1d`", "How far back [`skep restore`](../recover/restore.md) reaches, or `off`."],
  maxHistorySize: ["none", "A cap such as `5TB` on the files that the history keeps. Past it, the oldest go early."],
  maxLoadTasks: ["`10000`", "The most copy tasks that are out at a time on each queue."],
  openTxnTimeout: ["`1h`", "How long a resync waits for the source's open writers."],
  abortOpenTxns: ["`false`", "After that wait, **abort those transactions on the source**."],
  autoRecover: ["`true`", "Resync every table if the source's event log has expired. With `false`, the policy stops."],
  grants: ["`false`", "Replicates the metastore's roles and grants for the policy's databases."],
  adopt: ["`false`", "Take over a replica that Hive's `REPL LOAD` made."],
} as const satisfies Keys;

export const VERIFY_KEYS = {
  schedule: [REQUIRED, "An interval such as `1d`, or a cron line."],
  checksums: ["`false`", "As `--checksums`."],
  repair: ["`false`", "As `--repair`."],
} as const satisfies Keys;
