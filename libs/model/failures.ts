import { CODES } from "../support/errors/codes.ts";
import { SkepError } from "../support/errors/errors.ts";

/** The change cannot be applied as it stands, and trying again would not help. */
export class NeedsResync extends SkepError {
  /** Whether the writes that a transactional table already holds can still be trusted. */
  readonly keepsWrites: boolean;

  constructor(problem: string, keepsWrites = false) {
    super(problem, "A resync will repair it.");
    this.keepsWrites = keepsWrites;
  }
}

/** A listed file was gone or changed when a copier came to it. */
export class FileVanished extends NeedsResync {
  readonly code = CODES.FILE_MISSING_FROM_SOURCE_AND_CM.code;

  constructor(
    problem: string,
    readonly uri: string,
  ) {
    super(problem, true);
  }
}

/** The object or the place is not this policy's to change. */
export class Refused extends SkepError {
  readonly code = CODES.NOT_OURS.code;
}

/** A write got no answer, so it may yet take effect. */
export class UncertainWrite extends SkepError {
  readonly code = CODES.SERVICE_CONNECTION_ERROR.code;
}

/** The brake does not let a removal through. */
export class Held extends SkepError {
  readonly code = CODES.BRAKE_HOLDS.code;
}

/** A file on the source is there, and cannot be read. */
export class UnreadableFile extends SkepError {
  readonly code = CODES.UNREADABLE_FILE.code;

  constructor(reason: string) {
    super("A file cannot be read:", reason);
  }
}

/** Each attempt at a copy task failed. */
export class CopyFailed extends SkepError {
  readonly code = CODES.FILE_SYSTEM_RETRIES_EXHAUSTED.code;
}

/** The view cannot be made to read the same on the target. */
export class Unmappable extends Error {}
