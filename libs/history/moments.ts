// Chooses what to restore: the latest event as of which every table is known, and none shows anything later.

import { greatest } from "../model/ids.ts";
import type { Happening } from "../state/evidence.ts";
import { type Entry, type Era, isStep, positionOf } from "./entries.ts";
import { Standing } from "./standing.ts";

const NEVER = -1n;
export const FOREVER = 1n << 128n;

/** One step of a name, without its facts. */
export interface Point {
  order: string;
  exists: boolean;
  eventId: bigint;
  isEvent: boolean;
  time: number;
  /** The name is known without this step up to `before`, and with it from `through` on. */
  before: bigint;
  through: bigint;
  /** Changes before it were passed over. */
  followsGap: boolean;
  happening: Happening | null;
  isForgotten: boolean;
  /** The policy stopped covering it after this step. */
  wasLeft?: boolean;
}

export interface Timeline {
  name: string;
  points: Point[];
  /** Nothing is known of it after this position. */
  knownThrough: bigint;
  status: Standing["status"];
}

export async function timelineOf(name: string, eras: Era[], entries: AsyncIterable<Entry>): Promise<Timeline> {
  const standing = new Standing(() => false);
  const points: Point[] = [];
  const endOf = (era: number): bigint => positionOf(era, eras.find(({ number }) => number === era)?.loaded ?? 0n);
  /** The last event that a step was recorded for, and where the changes that are missing since then begin. */
  let [own, gap]: [bigint, bigint | undefined] = [NEVER, undefined];
  let isGapDated = false;
  const reach = (): bigint =>
    standing.step === undefined || standing.status === "catching up" ? own : greatest(own, endOf(standing.step.era));
  let last: Entry | undefined;
  /** No resync comes for a dirty name that had no replica when its era ended. The next era finds it anew, if it is there. */
  const endGapBy = (era: number): void => {
    const next = eras.find(({ number }) => last && number > last.era && number <= era);
    const before = gap ?? (standing.status === "catching up" ? own : undefined);
    if (!last || !next || before === undefined || standing.facts) return;
    const through = positionOf(next.number, 0n) - 1n;
    const absence = {
      exists: false,
      isEvent: false,
      followsGap: points.length > 0,
      happening: null,
      isForgotten: false,
    };
    points.push({ ...absence, order: last.order, eventId: next.firstEventId, time: next.since, before, through });
    [own, gap, isGapDated, standing.status] = [through, undefined, false, "level"];
  };

  for await (const entry of entries) {
    endGapBy(entry.era);
    last = entry;
    const isInNewEra = standing.facts !== undefined && standing.step?.era !== entry.era;
    if (isInNewEra && standing.status !== "left") gap ??= reach();
    if (entry.kind === "behind") {
      const { after } = entry;
      isGapDated ||= gap === undefined && after !== null;
      gap ??= after === null || standing.status === "catching up" ? own : greatest(own, positionOf(entry.era, after));
    }
    // A replica that the policy no longer covers stays as it is, and holds no other table back.
    if (entry.kind === "left") {
      [gap, isGapDated] = [undefined, false];
      for (const point of points.slice(-1)) point.wasLeft = true;
    }
    // A dirty name that is gone may have been made again before its resync.
    if (standing.status === "catching up" && isStep(entry) && entry.kind !== "change" && !entry.moment.isEvent)
      gap ??= own;
    if (!standing.take(entry)) gap ??= own;
    // What a dirty replica held says less than that the name was not there, as when a dirty table was renamed to it.
    else if (isStep(entry) && !(entry.isDoubtful && isGapDated)) {
      const { kind, era, order, moment, happening, isForgotten = false } = entry;
      const { eventId, isEvent, time } = moment;
      const position = positionOf(era, eventId);
      const isFirst = points.length === 0 && kind === "base" && !isEvent;
      const before = gap ?? (isFirst ? NEVER : isEvent ? position - 1n : position);
      const through = positionOf(era, moment.through);
      const followsGap = gap !== undefined && points.length > 0;
      const exists = kind !== "gone";
      points.push({ order, exists, eventId, isEvent, time, before, through, followsGap, happening, isForgotten });
      [own, gap, isGapDated] = [greatest(own, position), undefined, false];
    }
  }
  endGapBy(Infinity);
  const knownThrough =
    gap ?? ((!standing.facts && standing.status === "level") || standing.status === "left" ? FOREVER : reach());
  return { name, points, knownThrough, status: standing.status };
}

/** The latest position and time that a restore may show. */
export interface Limit {
  position: bigint;
  time: number;
}

/** The latest position up to that one at which the name is known, with nothing later than the time. */
function latestKnown({ points, knownThrough }: Timeline, { position, time }: Limit): bigint {
  let latest = position < knownThrough ? position : knownThrough;
  for (const { before, through, time: shown, isForgotten } of points.toReversed()) {
    if (!isForgotten && before < latest && (through > latest || shown > time)) latest = before;
  }
  return latest;
}

/** `heldBackBy` is the last name that was not known at a later position. */
export function chooseLimit(timelines: Timeline[], asked: Limit): Limit & { heldBackBy: Timeline | undefined } {
  let [position, heldBackBy]: [bigint, Timeline | undefined] = [asked.position, undefined];
  for (let hasMoved = true; hasMoved; ) {
    hasMoved = false;
    for (const timeline of timelines) {
      const known = latestKnown(timeline, { position, time: asked.time });
      if (known < position) [position, heldBackBy, hasMoved] = [known, timeline, true];
    }
  }
  return { position, time: asked.time, heldBackBy };
}

/** The steps that make the name as it was at the limit. */
export function pointsWithin({ points }: Timeline, { position, time }: Limit): Point[] {
  const end = points.findIndex((point) => point.through > position || point.time > time);
  return end < 0 ? points : points.slice(0, end);
}

/** The position just before one of the source's events. */
export function positionBefore(eras: Era[], eventId: bigint): bigint {
  const era = eras.findLast(({ firstEventId }) => firstEventId < eventId);
  return era ? positionOf(era.number, eventId - 1n) : NEVER;
}
