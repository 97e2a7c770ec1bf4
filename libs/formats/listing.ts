import { isInLog, logFilesIn } from "../model/delta-log.ts";
import { selfIn } from "../model/manifest.ts";
import { filesOf, isPacked, type Manifest, Packer } from "../model/packed.ts";
import { listLocation } from "../storage/manifests.ts";
import type { Storage } from "../storage/storage.ts";
import { STORAGE_CALLS_AT_ONCE } from "../support/async/budgets.ts";
import { mapConcurrently } from "../support/async/concurrency.ts";
import { messageOf, SkepError } from "../support/errors/errors.ts";
import { hasFault } from "../support/errors/storage-error.ts";

/** A directory's files, or why they are not known. */
export type Listing = { files: Manifest; problem?: undefined } | { files: null; problem: string; isOutage?: boolean };

export function describeListingFailure(error: unknown, location: string): string {
  if (!hasFault(error, "missing")) return messageOf(error);
  return `A directory in ${location} vanished while it was listed (20012). Skep tries again.`;
}

/** A Delta commit may land during a listing, after its files' directory was read. So the data is listed again after the log. */
async function listLogFirst(storage: Storage, location: string, signal: AbortSignal): Promise<Manifest> {
  const first = await listLocation(storage, location, signal);
  const log = logFilesIn(first);
  if (log.length === 0) return first;
  const second = await listLocation(storage, location, signal);
  if (!isPacked(second)) return selfIn(second) ? second : [...second.filter((file) => !isInLog(file)), ...log];
  const packer = new Packer();
  for (const file of filesOf(second)) if (!isInLog(file)) packer.add(file);
  for (const file of log) packer.add(file);
  return packer.finish();
}

export async function tryListing(
  storage: Storage,
  location: string | undefined,
  signal: AbortSignal,
): Promise<Listing> {
  if (!location) return { files: null, problem: "A partition has no location. Set one." };
  try {
    return { files: await listLogFirst(storage, location, signal) };
  } catch (error) {
    if (!(error instanceof SkepError) || signal.aborted) throw error;
    return { files: null, problem: describeListingFailure(error, location), isOutage: hasFault(error, "unavailable") };
  }
}

export function summarizeProblems(problems: string[]): string | null {
  if (problems.length <= 1) return problems[0] ?? null;
  return `${problems[0]} ${problems.length - 1} more of its directories could not be listed.`;
}

/** Locations by partition name. */
export type Directories = Map<string, string | undefined>;

/** Lists for one batch of events. All of them happened before it began, so one listing serves them all. */
export class BatchLister {
  private readonly storage: Storage;
  private readonly listings = new Map<string, Promise<Listing>>();
  /** Directories that the batch's events concerned, counted once for each event. */
  concerned = 0;

  constructor(storage: Storage) {
    this.storage = storage;
  }

  get made(): number {
    return this.listings.size;
  }

  async list(directories: Directories, signal: AbortSignal): Promise<Map<string, Listing>> {
    const listed = await mapConcurrently([...directories], STORAGE_CALLS_AT_ONCE, async ([partition, location]) => {
      const listing = this.listings.get(location ?? "") ?? tryListing(this.storage, location, signal);
      this.listings.set(location ?? "", listing);
      return [partition, await listing] as const;
    });
    return new Map(listed);
  }
}
