import type { Metastore } from "../catalog/metastore.ts";
import { isReplicaOfSame } from "../catalog/replicas/replica-tables.ts";
import { restoreFormatOf } from "../formats/restore.ts";
import type { Following, Found, Search } from "../formats/restore-format.ts";
import { Lost } from "../formats/restore-format.ts";
import type { Fact, Listing } from "../history/entries.ts";
import { objectOf } from "../history/facts.ts";
import { Finder } from "../history/finder.ts";
import type { View } from "../history/reader.ts";
import { Standing } from "../history/standing.ts";
import type { Table } from "../model/objects.ts";
import type { Storage } from "../storage/storage.ts";
import type { Clock } from "../support/clock/clock.ts";
import { SkepError } from "../support/errors/errors.ts";
import { hasFault } from "../support/errors/storage-error.ts";
import { VanishedError } from "../transfer/copier/copy-file.ts";
import type { Cut } from "./choose.ts";

/** The history, and the target that it is of. */
export interface Archive {
  clock: Clock;
  view: View;
  finder: Finder;
  storage: Storage;
  target: Metastore;
}

/** The history as it was a moment ago, or with `isNew` as it is now. */
export type OpenArchive = (isNew?: boolean) => Promise<Archive>;

export async function openArchive(
  view: View,
  { clock, storage, target }: Pick<Archive, "clock" | "storage" | "target">,
): Promise<Archive> {
  return { clock, view, storage, target, finder: new Finder(storage, view.places, await view.aboutPlaces()) };
}

export async function standingAt(view: View, { timeline, point }: Cut): Promise<Standing> {
  const standing = new Standing();
  for await (const entry of view.entriesOf(timeline.name)) {
    if (entry.order > point.order) break;
    standing.take(entry);
  }
  if (standing.step?.order === point.order && standing.facts) return standing;
  throw new SkepError(`That moment of ${timeline.name} has just expired.`, "Give a later time.");
}

async function* factsAfter(view: View, { timeline, point }: Cut): AsyncIterable<Fact[]> {
  let parts: Fact[][] = [];
  for await (const entry of view.entriesOf(timeline.name)) {
    if (entry.order <= point.order || entry.kind === "level") continue;
    if (entry.kind === "part") parts.push(entry.facts);
    else if (entry.kind !== "change") return;
    else {
      yield [...parts.slice(parts.length - entry.parts).flat(), ...entry.facts];
      parts = [];
    }
  }
}

/** If a resync has made the replica that of another table: where that began. */
async function findSuccessor(view: View, { timeline, point }: Cut, replica: Table): Promise<string | undefined> {
  for await (const entry of view.entriesOf(timeline.name)) {
    if (entry.order <= point.order) continue;
    if (entry.kind === "gone") return undefined;
    const table = "facts" in entry ? entry.facts.find(({ kind }) => kind === "table") : undefined;
    if (table?.kind === "table" && !isReplicaOfSame(objectOf("Table", table.object), replica)) return entry.order;
  }
  return undefined;
}

/** A table as the history has it at one moment. */
export interface RecordedTable {
  standing: Standing;
  replica: Table;
  /** Of the table, or else of each partition. One that has never had a file has none. */
  listings: Listing[];
  find(listing: Listing): Promise<Found>;
  /** For a table that has no listings, since its own files name the others. */
  follow?(following: Following): Promise<Table>;
}

export async function readTable({ clock, view, finder, storage, target }: Archive, cut: Cut): Promise<RecordedTable> {
  const standing = await standingAt(view, cut);
  const replica = objectOf("Table", standing.get("table")?.object ?? "");
  const format = restoreFormatOf(replica);
  const search: Search = {
    ...{ clock, finder, storage, target },
    since: cut.point.order,
    until: format?.prepare ? await findSuccessor(view, cut, replica) : undefined,
    later: () => factsAfter(view, cut),
    settled: standing.get("settled")?.writeId ?? 0n,
  };
  const find = format?.search(search);
  const follow = format?.follow?.bind(format, search, replica);
  const listings = standing
    .all("files")
    .filter(({ partition }) => partition === "" || standing.get("partition", partition));
  return { standing, replica, follow, listings: find ? listings : [], find: find ?? (async () => ({ files: [] })) };
}

/** The file that `follow` failed for, since it was gone or went meanwhile. It throws any other error on. */
export function goneIn(error: unknown): string {
  if (error instanceof Lost || error instanceof VanishedError) return error.uri;
  if (error instanceof SkepError && hasFault(error, "missing")) return error.problem;
  throw error;
}
