// Turns what was asked for into one moment that the history has.

import {
  chooseLimit,
  FOREVER,
  type Limit,
  type Point,
  pointsWithin,
  positionBefore,
  type Timeline,
  timelineOf,
} from "../history/moments.ts";
import type { View } from "../history/reader.ts";
import { describeHappening } from "../history/words.ts";
import { greatest } from "../model/ids.ts";
import { keyOf, type Name } from "../model/names.ts";
import { STORAGE_CALLS_AT_ONCE } from "../support/async/budgets.ts";
import { mapConcurrently } from "../support/async/concurrency.ts";
import { SkepError } from "../support/errors/errors.ts";

/** With neither, the latest that there is. */
export interface Asked {
  time?: number;
  beforeEvent?: bigint;
  /** Each of a database's tables is taken as far as it had come, and not all as of one event. */
  allowsBehind?: boolean;
}

/** A table or database, up to its last step that is restored. */
export interface Cut {
  timeline: Timeline;
  point: Point;
}

export interface Choice {
  limit: Limit;
  /** Of the name that was asked for. */
  own: Cut;
  tables: Cut[];
  /** Of the last change that is restored. */
  eventId: bigint;
  time: number;
  notes: string[];
}

export class NotRestorable extends SkepError {}

export const timeText = (time: number): string => new Date(time).toISOString();

export async function readTimelines(view: View, name: Name): Promise<Timeline[]> {
  const keys = [keyOf(name), ...(name.table === null ? await view.namesIn(name.database) : [])];
  return mapConcurrently(keys, STORAGE_CALLS_AT_ONCE, (key) => timelineOf(key, view.eras, view.entriesOf(key)));
}

export function limitOf(view: View, { time = Infinity, beforeEvent }: Asked): Limit {
  return { time, position: beforeEvent === undefined ? FOREVER : positionBefore(view.eras, beforeEvent) };
}

/** The option that restores a name as it was just before that step. */
function optionBefore({ isEvent, eventId, time }: Point): string {
  return isEvent ? `--before-event ${eventId}` : `--at ${timeText(time - 1)}`;
}

/** The times from which the name can be restored, as far as its steps tell, the earliest first. */
export function timesAfter(timeline: Timeline, time: number): number[] {
  const times = [...new Set(timeline.points.map((point) => point.time))].filter((one) => one > time);
  return times.sort((one, other) => one - other);
}

function explainAbsence(
  view: View,
  timelines: Timeline[],
  { limit, last }: { limit: Limit; last?: Point },
): NotRestorable {
  const [own] = timelines as [Timeline];
  const list = `\`skep restore ${own.name} --list\` shows what happened to it.`;
  if (!own.points.some(({ exists }) => exists)) {
    const isForgotten = own.points.some((point) => point.isForgotten);
    const reach = view.earliest === null ? "It is empty." : `It reaches back to ${timeText(view.earliest)}.`;
    if (isForgotten)
      return new NotRestorable(`The history of ${own.name} was erased with \`skep forget\`.`, "Nothing of it is left.");
    return new NotRestorable(
      `The history has no ${own.name}. ${reach}`,
      "Give the name that it had on the source at that time.",
    );
  }
  if (last?.happening && !last.exists) {
    const what = `${timeText(last.time)}: ${describeHappening(last.happening)}`;
    return new NotRestorable(
      `There was no ${own.name} then. At ${what}`,
      `For what it was until then, give ${optionBefore(last)}. ${list}`,
    );
  }
  const times = timelines.flatMap((timeline) => timesAfter(timeline, last?.time ?? -1));
  const works = (time: number): boolean => {
    const later = chooseLimit(timelines, { position: FOREVER, time });
    return later.position >= limit.position && isWhole(view, own, later);
  };
  const earliest = [...times, view.head.expiredAt].sort((one, other) => one - other).find(works);
  const remedy = earliest === undefined ? list : `The earliest moment that works is --at ${timeText(earliest)}.`;
  return new NotRestorable(`The history does not have ${own.name} as it was then.`, remedy);
}

/** Once a dropped table has expired, nothing shows that its database had it. */
function isWhole({ head }: View, own: Timeline, limit: Limit): boolean {
  const hasExpired = !own.name.includes(".") && (limit.time < head.expiredAt || limit.position < head.expiredThrough);
  return !hasExpired && (pointsWithin(own, limit).at(-1)?.exists ?? false);
}

function explainEarlier(held: Timeline, limit: Limit, asked: Limit, isDatabase: boolean): string | undefined {
  const next = held.points[pointsWithin(held, limit).length];
  const remedy = isDatabase ? " --allow-behind takes each table as far as it had come." : "";
  if (next === undefined) {
    const isBehind = held.status === "behind" || held.status === "catching up";
    return isBehind ? `${held.name} has been dirty since then, so nothing later is known of it.${remedy}` : undefined;
  }
  const until = timeText(next.time);
  if (next.followsGap) return `${held.name} was dirty from then until ${until}, and has no states in between.${remedy}`;
  if (!next.isEvent || next.before >= asked.position) return undefined;
  // Its own time is its listing's, which in a backlog is much later than its event's.
  return next.time > asked.time ? undefined : `The next change to ${held.name} was listed together with later ones.`;
}

/** `timelines` begins with that of the name itself. Throws NotRestorable. */
export function choose(view: View, timelines: Timeline[], asked: Limit, allowsBehind = false): Choice {
  const [own, ...others] = timelines as [Timeline, ...Timeline[]];
  const shared = chooseLimit(allowsBehind ? [own] : timelines, asked);
  const last = pointsWithin(own, shared).at(-1);
  const held = shared.heldBackBy;
  if (!last || !isWhole(view, own, shared)) {
    if (held && held !== own && isWhole(view, own, chooseLimit([own], asked))) {
      throw new NotRestorable(
        `The history has no one moment up to then for all of ${own.name}, since ${held.name} was dirty or not yet recorded.`,
        "Give a later time, or add --allow-behind to take each table as far as it had come.",
      );
    }
    throw explainAbsence(view, timelines, { limit: shared, last });
  }

  const notes = [(held && explainEarlier(held, shared, asked, others.length > 0)) || []].flat();
  const cuts = (others.length > 0 || !own.name.includes(".") ? others : [own]).flatMap((timeline): Cut[] => {
    const limit = allowsBehind ? chooseLimit([timeline], shared) : shared;
    const points = pointsWithin(timeline, limit);
    const [point, next] = [points.at(-1), timeline.points[points.length]];
    if (limit.position < shared.position && (point?.exists || !point))
      notes.push(`${timeline.name} was dirty, and ${point ? `is as of ${timeText(point.time)}` : "is left out"}.`);
    if (next?.isForgotten && !point) notes.push(`${timeline.name} is left out: its history was erased.`);
    if (point?.wasLeft) notes.push(`${timeline.name} is as it was when the policy stopped covering it.`);
    if (point?.happening?.action === "skipped")
      notes.push(`${timeline.name} is not replicated. ${point.happening.detail}`);
    return point ? [{ timeline, point }] : [];
  });
  const restored = [{ timeline: own, point: last }, ...cuts].flatMap(({ timeline, point }) =>
    timeline.points.slice(0, timeline.points.indexOf(point) + 1),
  );
  // A database's last change may have been the drop of a table that has expired since.
  const lowest = own.name.includes(".") ? 0n : view.head.expiredThrough;
  const latest = restored.reduce((position, { through }) => greatest(position, through), greatest(lowest, 0n));
  const time = restored.reduce((highest, point) => Math.max(highest, point.time), 0);
  return {
    limit: { position: shared.position, time: Math.min(asked.time, Math.max(time, view.head.expiredAt)) },
    own: { timeline: own, point: last },
    tables: cuts.filter(({ point }) => point.exists),
    eventId: BigInt.asUintN(64, latest),
    time,
    notes,
  };
}
