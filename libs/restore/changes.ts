import type { Config, Policy } from "../config/config.ts";
import { Places } from "../history/files.ts";
import type { Point, Timeline } from "../history/moments.ts";
import { HistoryReader } from "../history/reader.ts";
import { commandBefore, describeHappening } from "../history/words.ts";
import type { Name } from "../model/names.ts";
import { type Happening, isRemoval } from "../state/evidence.ts";
import type { Storage } from "../storage/storage.ts";
import { readTimelines, timeText } from "./choose.ts";

/** As `skep restore --list --json` prints it, with ids as strings. */
export interface PastChange extends Happening {
  name: string;
  time: string;
  /** Null if no event brought it. */
  eventId: bigint | null;
  text: string;
  isRemoval: boolean;
  /** Restores the name as it was just before. Null if it did not exist then, or that has expired. */
  command: string | null;
}

function changesIn(policy: string, { name, points }: Timeline, expiredAt: number): PastChange[] {
  const changeAt = (point: Point, index: number): PastChange[] => {
    const { happening, isEvent, time } = point;
    if (happening === null) return [];
    const eventId = isEvent ? point.eventId : null;
    const hasBefore = (points[index - 1]?.exists ?? false) && time >= expiredAt;
    const command = hasBefore ? commandBefore(policy, name, { eventId, time }) : null;
    const text = describeHappening(happening);
    return [{ name, time: timeText(time), eventId, ...happening, text, isRemoval: isRemoval(happening), command }];
  };
  return points.flatMap(changeAt);
}

/** What happened to a table, or to a database and its tables, the latest first; and how far back the history reaches. */
export function listChanges(
  { config, storage }: { config: Pick<Config, "namespace">; storage: Storage },
  policy: Policy,
  name: Name,
): Promise<{ earliest: string | null; changes: PastChange[] }> {
  return new HistoryReader(storage, new Places(config, policy, policy.externalBaseDir)).read(async (view) => {
    const timelines = await readTimelines(view, name);
    const changes = timelines.flatMap((timeline) => changesIn(policy.name, timeline, view.head.expiredAt));
    changes.reverse().sort((one, other) => Date.parse(other.time) - Date.parse(one.time));
    return { earliest: view.earliest === null ? null : timeText(view.earliest), changes };
  });
}
