import { createHash } from "node:crypto";
import { isPacked } from "../model/packed.ts";
import type { Pairing } from "../model/pairings.ts";
import { NumberTable } from "../support/number-table.ts";

/** They take 34 MB. Any beyond are compared in every sweep. */
const MAX_DIRECTORIES = 1_000_000;
/** Someone may have written to the replica, so each is still compared in one of this many sweeps. */
const SWEEPS_PER_CHECK = 12;

export class Digest {
  private readonly hash = createHash("sha1");

  add(fact: string | Buffer): this {
    this.hash.update(typeof fact === "string" ? `${fact}\0` : fact);
    return this;
  }

  finish(): string {
    return this.hash.digest().toString("latin1", 0, 12);
  }
}

export function digestOfListing({ from, files }: Pairing): string {
  const digest = new Digest().add(from);
  if (isPacked(files)) for (const slice of files.slices) digest.add(slice);
  else
    for (const { path, length, modifiedAt, version } of files)
      digest.add(`${length} ${modifiedAt} ${version ?? ""} ${path}`);
  return digest.finish();
}

/** 48 bits, which leaves room in a number for a count of sweeps. Never 0. */
const numberFor = (text: string): number => createHash("sha1").update(text).digest().readUIntBE(0, 6) || 1;

/** What the source had when each directory was last made equal to it, so that a sweep need not ask the target again. */
export class EqualDirectories {
  /** The digest times SWEEPS_PER_CHECK, plus the sweeps that may still skip it. 0 if it must be compared. */
  private readonly known = new NumberTable();
  private turn = 0;

  /** Counts as one of its sweeps. */
  maySkip(to: string, digest: string): boolean {
    const key = numberFor(to);
    const known = this.known.get(key);
    if (known % SWEEPS_PER_CHECK === 0 || Math.floor(known / SWEEPS_PER_CHECK) !== numberFor(digest)) return false;
    this.known.set(key, known - 1);
    return true;
  }

  /** Before a directory is compared. What it gives is to be called once that is equal to the source's. */
  forget(to: string): (digest: string) => void {
    const { known } = this;
    const key = numberFor(to);
    const wasKnown = known.get(key) > 0;
    if (wasKnown) known.set(key, 0);
    // New ones begin at different counts, so that each sweep checks about as many.
    const skipsLeft = wasKnown ? SWEEPS_PER_CHECK - 1 : this.turn++ % SWEEPS_PER_CHECK;
    return (digest) => {
      if (known.size < MAX_DIRECTORIES || known.has(key))
        known.set(key, numberFor(digest) * SWEEPS_PER_CHECK + skipsLeft);
    };
  }
}
