// Looks for every file before anything is made, so that a refusal leaves nothing behind.

import type { FoundFile } from "../history/finder.ts";
import { chooseLimit, FOREVER, pointsWithin } from "../history/moments.ts";
import { bytesOf } from "../model/manifest.ts";
import { CATALOG_CALLS_AT_ONCE } from "../support/async/budgets.ts";
import { mapConcurrently } from "../support/async/concurrency.ts";
import { joinUri } from "../support/uri.ts";
import { DIRECTORIES_AT_ONCE } from "../transfer/publish.ts";
import { type Cut, NotRestorable, timesAfter, timeText } from "./choose.ts";
import { type Archive, goneIn, type OpenArchive, readTable } from "./recorded.ts";

export interface Surveyed {
  /** The source's. */
  name: string;
  partitions: number;
  files: number;
  bytes: number;
  notes: string[];
  /** A file that is nowhere, by its place in the replica. */
  lost?: string;
}

async function surveyTable(archive: Archive, cut: Cut): Promise<Surveyed> {
  const { name } = cut.timeline;
  const { standing, listings, find, follow, replica } = await readTable(archive, cut);
  const problem = standing.get("problem")?.text;
  const notes = [
    ...(problem ? [`${name} was incomplete. ${problem}`] : []),
    ...(standing.isDoubtful
      ? [`${name} is as its replica was while it was dirty, which the source may never have been.`]
      : []),
  ];
  const surveyed: Surveyed = { name, partitions: standing.all("partition").length, files: 0, bytes: 0, notes };
  await mapConcurrently(listings, DIRECTORIES_AT_ONCE, async (listing) => {
    if (surveyed.lost) return;
    const { files, lost } = await find(listing);
    surveyed.files += files.length;
    surveyed.bytes += bytesOf(files);
    if (lost !== undefined) surveyed.lost = joinUri(listing.directory, lost);
  });
  const count = async (files: FoundFile[]): Promise<void> => {
    surveyed.files += files.length;
    surveyed.bytes += bytesOf(files);
  };
  const following = { location: replica.sd?.location ?? "", renames: new Map(), copy: count };
  await follow?.({ ...following, write: (file) => count([file]) }).catch((error: unknown) => {
    surveyed.lost = goneIn(error);
  });
  return surveyed;
}

/** The older a moment, the more of its files are gone, so the earliest that works is found by halving. */
async function earliestWorking(archive: Archive, { timeline, point }: Cut): Promise<number | undefined> {
  const cutAt = (time: number): Cut => {
    const later = pointsWithin(timeline, chooseLimit([timeline], { position: FOREVER, time })).at(-1);
    return { timeline, point: later ?? point };
  };
  const end = timeline.points.find(({ exists, order }) => !exists && order > point.order)?.order ?? "~";
  const times = timesAfter(timeline, point.time).filter((time) => cutAt(time).point.order < end);
  let [low, high] = [0, times.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if ((await surveyTable(archive, cutAt(times[middle] ?? 0))).lost) low = middle + 1;
    else high = middle;
  }
  return times[high];
}

/** The stream may have moved a file since the history was read, so it is lost only if a new reading lacks it too. */
async function surveySettled(open: OpenArchive, cut: Cut): Promise<Surveyed> {
  let surveyed = await surveyTable(await open(), cut);
  for (let before: string | undefined; surveyed.lost !== undefined && surveyed.lost !== before; ) {
    before = surveyed.lost;
    surveyed = await surveyTable(await open(true), cut);
  }
  return surveyed;
}

/** Throws NotRestorable if a file is lost. */
export async function survey(open: OpenArchive, cuts: Cut[]): Promise<Surveyed[]> {
  const all = await mapConcurrently(cuts, CATALOG_CALLS_AT_ONCE, (cut) => surveySettled(open, cut));
  const failing = cuts.filter((_, index) => all[index]?.lost);
  const first = all.find(({ lost }) => lost);
  if (first === undefined) return all;
  const archive = await open();
  const times = await mapConcurrently(failing, CATALOG_CALLS_AT_ONCE, (cut) => earliestWorking(archive, cut));
  const earliest = times.reduce((latest: number, time) => Math.max(latest, time ?? Infinity), 0);
  const hasExpired = (failing[0]?.point.time ?? 0) < archive.view.head.expiredAt;
  const causes = `The target has compacted it, ${hasExpired ? "it has expired, " : ""}or it was removed or never copied.`;
  throw new NotRestorable(
    `${first.name} had the file ${first.lost} then, which is neither in the replica nor in the history. ${causes}`,
    Number.isFinite(earliest)
      ? `The earliest moment that works is --at ${timeText(earliest)}.`
      : "No later moment works either.",
  );
}
