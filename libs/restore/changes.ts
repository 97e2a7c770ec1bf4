import type { Point, Timeline } from "../history/moments.ts";
import type { View } from "../history/reader.ts";
import { commandBefore, describeHappening } from "../history/words.ts";
import type { Name } from "../model/names.ts";
import { type Happening, isRemoval } from "../state/evidence.ts";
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

/** What happened to a table, or to a database and its tables, the latest first. */
export async function readChanges(view: View, policy: string, name: Name): Promise<PastChange[]> {
  const changes = (await readTimelines(view, name)).flatMap((timeline) =>
    changesIn(policy, timeline, view.head.expiredAt),
  );
  return changes.reverse().sort((one, other) => Date.parse(other.time) - Date.parse(one.time));
}
