// Every error code. Numbers below 39000, and from 40000 up, are Hive's; those between are Skep's own.
// From 40000 up, the policy stops until an operator acts. Below that, the work is tried again.

export interface ErrorCode {
  code: number;
  /** Both in Markdown. */
  meaning: string;
  remedy: string;
}

export const CODES = {
  FILE_NOT_FOUND: {
    code: 20012,
    meaning: "A directory that the metastore names has vanished on the source.",
    remedy: "The replica keeps its files. Restore them from there, or drop the table or partition.",
  },
  FILE_MISSING_FROM_SOURCE_AND_CM: {
    code: 20016,
    meaning: "A listed or committed file is neither in its place nor kept by change management.",
    remedy: "None if it was replaced: a resync follows. If a committed file is lost, restore it or compact the table.",
  },
  SERVICE_CONNECTION_ERROR: {
    code: 20017,
    meaning: "A server did not answer, and a write to it may have taken effect.",
    remedy: "Bring it back; `skep doctor` says which it is.",
  },
  FILE_SYSTEM_RETRIES_EXHAUSTED: {
    code: 30047,
    meaning: "A copy or another call to storage kept failing, as when a disk or a quota is full.",
    remedy: "Fix what the message names.",
  },
  UNCLASSIFIED: {
    code: 39000,
    meaning: "A failure of one table that has no other code.",
    remedy: "Follow the message, or exclude the table.",
  },
  PERMISSION_DENIED: {
    code: 39001,
    meaning: "Storage refused Skep's user. Hive stops with 40014 for this; here only that table waits.",
    remedy: "Grant the right, or change the `user` under `storage`.",
  },
  NOT_OURS: {
    code: 39002,
    meaning: "The name or the place on the target is not this policy's to change.",
    remedy: "Rename the object there, or use `rename`, `exclude` or another `externalBaseDir`.",
  },
  METASTORE_REFUSED: {
    code: 39003,
    meaning: "A metastore answered with an exception. Hive stops with 40013 for this; here only that table waits.",
    remedy: "Read the exception, and that metastore's log.",
  },
  BRAKE_HOLDS: {
    code: 39004,
    meaning: "The brake holds a removal.",
    remedy: "The replica may have the only copy. If the removal is meant, `skep resume` removes it there too.",
  },
  SUPERSEDED: {
    code: 39005,
    meaning: "A bootstrap took the place of an unfinished cycle.",
    remedy: "None. The next cycle's reason says why.",
  },
  UNREADABLE_FILE: {
    code: 39006,
    meaning: "A file on the source is closed to Skep's user, archived or damaged.",
    remedy: "Make it readable, as the message says. Then run `skep wait`, which looks at once.",
  },
  UNREADABLE_EVENT: {
    code: 40000,
    meaning: "An event that names no table could not be read, so any table may have changed.",
    remedy: "Run `skep resync`.",
  },
  EVENTS_MISSING: {
    code: 40006,
    meaning: "Events or dumps expired unread, or a side was restored or replaced, and `autoRecover` is off.",
    remedy: "Check that both sides are the ones that you mean, and run `skep resync`.",
  },
  EARLIER_STOP: {
    code: 40011,
    meaning: "Staging holds a `_non_recoverable` that cannot be read.",
    remedy: "Look at the file, and run `skep resync`.",
  },
} as const satisfies Record<string, ErrorCode>;

export type Stage = "dump" | "load";

export interface Failure {
  code: number;
  stage: Stage;
  message: string;
}

/** A failure travels between the services, and is stored, as the reason of a dirty name. */
export function reasonFor({ stage, code, message }: Failure): string {
  return `The ${stage} failed (${code}): ${message}`;
}

/** Undefined if the reason is no failure. */
export function failureIn(reason: string): Failure | undefined {
  const [, stage, code, message = ""] = /^The (dump|load) failed \((\d{5})\): (.*)$/s.exec(reason) ?? [];
  return stage === "dump" || stage === "load" ? { code: Number(code), stage, message } : undefined;
}
