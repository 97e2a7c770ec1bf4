import { buffer } from "node:stream/consumers";
import {
  HUDI_DIRECTORY,
  hudiTimeline,
  instantsIn,
  timelineDirectoriesOf,
} from "../../model/commit-logs/hudi-timeline.ts";
import { listLog } from "../../storage/commit-logs.ts";
import { joinUri } from "../../support/uri.ts";
import { hasCommitSince, type LoggedSource } from "../logged-source.ts";
import { listHudiTable } from "./listing.ts";

const MOST_PROPERTIES_BYTES = 16 * 1024 * 1024;

/** Each with what it means for the replica, if the table's properties have it. */
const DEPENDENCES: [RegExp, string][] = [
  [
    /^hoodie\.bootstrap\.base\.path=./m,
    "It is a Hudi table that was bootstrapped from another directory, whose files on the source it may still read. Copy its rows into a new table, or exclude it.",
  ],
  [
    /^hoodie\.timeline\.path=(?!timeline\r?$)/m,
    "It is a Hudi table whose hoodie.timeline.path is not the default, so its commits may arrive before their files. Copy its rows into a new table, or exclude it.",
  ],
];

export const hudiSource: LoggedSource = {
  list: listHudiTable,

  // The next commit's name is not known beforehand, but Hudi keeps its timeline short.
  watch(storage, location, since) {
    let known: string | undefined;
    return async () => {
      const log = await listLog(storage, location, { ...hudiTimeline, directories: timelineDirectoriesOf("") });
      const completed = instantsIn(log, "").flatMap(({ isCompleted, path }) => (isCompleted ? path : []));
      const before = known;
      known = completed.sort().join();
      return before === undefined ? hasCommitSince(log, since) : known !== before;
    };
  },

  async describeDependence({ storage }, location) {
    const uri = joinUri(location, HUDI_DIRECTORY, "hoodie.properties");
    const length = Math.min((await storage.status(uri))?.length ?? 0, MOST_PROPERTIES_BYTES);
    const text = length > 0 ? (await buffer(storage.read(uri, undefined, { offset: 0, length }))).toString() : "";
    return DEPENDENCES.find(([pattern]) => pattern.test(text))?.[1];
  },
};
