import type { SourceEvent } from "../../libs/catalog/event.ts";
import { decodeNotification } from "../../libs/catalog/hive/events/decode.ts";
import type { MetastoreReader } from "../../libs/catalog/metastore.ts";

const PAGE_EVENTS = 500;

export interface EventReader {
  currentEventId(): Promise<bigint>;
  /** Some of them. It is empty only if the source has none now. */
  eventsAfter(eventId: bigint): Promise<SourceEvent[]>;
}

interface Page {
  epoch: string;
  after: bigint;
  events: Promise<SourceEvent[]>;
}

/** Each policy reads ahead in the source's log, and at about the same place. They share what is fetched and decoded. */
export class SharedLog {
  private latest: Page | undefined;

  constructor(private readonly source: Pick<MetastoreReader, "currentEventId" | "notifications">) {}

  /** In another epoch, the same ids may stand for other events. */
  readerIn(epoch: string): EventReader {
    return {
      currentEventId: () => this.source.currentEventId(),
      eventsAfter: (eventId) => this.eventsAfter(epoch, eventId),
    };
  }

  private async eventsAfter(epoch: string, eventId: bigint): Promise<SourceEvent[]> {
    const mayHave = (page: Page): boolean =>
      page.epoch === epoch && page.after <= eventId && eventId - page.after < PAGE_EVENTS;
    // While one is awaited, another policy may ask for the next.
    for (let tried: Page | undefined; this.latest && this.latest !== tried && mayHave(this.latest); ) {
      tried = this.latest;
      const later = (await tried.events.catch(() => [])).filter(({ id }) => id > eventId);
      if (later.length > 0) return later;
    }
    const events = this.source.notifications(eventId, PAGE_EVENTS).then((page) => page.map(decodeNotification));
    this.latest = { epoch, after: eventId, events };
    return events;
  }
}
