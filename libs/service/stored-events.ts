import { cancellation, pause } from "../async/signals.ts";
import { type EventRecord, eventCodec } from "../messages/codecs.ts";
import type { DumpCursor } from "../state/layout.ts";
import type { Dependencies } from "./dependencies.ts";

/** The records asked for are published already, so a silence means that they have expired. */
const SILENCE_MS = 5_000;

/** What `events` holds now of a generation's log, from a position on. */
export async function* storedEvents(
  { bus, clock }: Pick<Dependencies, "bus" | "clock">,
  { epoch, source }: DumpCursor,
  from: bigint,
  signal: AbortSignal = new AbortController().signal,
): AsyncIterable<EventRecord> {
  const end = await bus.end("events", source);
  if (from >= end) return;
  const reading = cancellation(signal);
  let groups = 0;
  void (async () => {
    for (let seen = 0; (await pause(clock, SILENCE_MS, reading.signal)) && groups > seen; ) seen = groups;
    reading.abort();
  })();
  try {
    for await (const deliveries of bus.follow("events", source, from, reading.signal)) {
      groups++;
      yield* deliveries.map(({ value }) => eventCodec.decode(value)).filter((event) => event.epoch === epoch);
      if ((deliveries.at(-1)?.next ?? end) >= end) return;
    }
  } finally {
    reading.abort();
  }
  signal.throwIfAborted();
}
