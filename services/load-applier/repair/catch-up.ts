import type { TableWrite } from "../../../libs/bus/messages/change.ts";
import { keyOf } from "../../../libs/model/names.ts";
import type { TableName } from "../../../libs/model/objects.ts";
import { applyToTable, type Deferrable, isDue } from "../apply-change.ts";
import type { Work } from "../context.ts";
import { momentOf } from "../history/bases.ts";
import type { Batches, Reference } from "../stream/batches.ts";
import type { Waits } from "../stream/waits.ts";
import { writesTo } from "../transactions/end.ts";

const READ_AHEAD = 32;

export interface Deferred extends Reference {
  keepsWrites: boolean;
  /** Of a sweep that no command waits for. */
  routineRound?: bigint;
}

/** Replays a table's deferred changes, which grow meanwhile, over its resync. With none left the table is clean. */
export async function catchUp(
  work: Work,
  name: TableName,
  deferred: Deferred[],
  { batches, waits }: { batches: Batches; waits: Waits },
): Promise<void> {
  const { ledger, prefetches, signal } = work;
  const ahead: { change: Deferrable; writes: TableWrite[] }[] = [];
  // One routine sweep is replayed. If each took longer than the time between two, the table would never be clean.
  const sweptRound = deferred.findLast(({ routineRound }) => routineRound !== undefined)?.routineRound;
  try {
    while (!signal.aborted) {
      const reference = ahead.length < READ_AHEAD ? deferred.shift() : undefined;
      if (reference) {
        if (reference.eventId < ledger.markOf(name) || (reference.routineRound ?? sweptRound) !== sweptRound) continue;
        const change = (await batches.read(reference, signal)) as Deferrable;
        // Copies of their own, since the stream discards its prefetches by the change's.
        const own =
          change.kind === "CommitTransaction"
            ? { ...change, writes: change.writes.map((write) => ({ ...write })) }
            : change;
        const writes = writesTo(own, [name]).filter(
          ({ writeId }) => writeId > (ledger.highWaterMarks.get(keyOf(name)) ?? 0n),
        );
        for (const write of writes) prefetches.begin(write);
        ahead.push({ change: own, writes });
        continue;
      }
      const [next] = ahead;
      // In the same step as finding nothing deferred, so that no event falls between the two.
      if (next === undefined) return ledger.markClean(name);
      waits.cameTo(name, next.change.eventId);
      if (isDue(ledger, next.change, name))
        await applyToTable({ ...work, moment: momentOf(work.clock, next.change) }, next.change, name);
      for (const write of ahead.shift()?.writes ?? []) prefetches.discard(write);
    }
  } finally {
    for (const write of ahead.flatMap(({ writes }) => writes)) prefetches.discard(write);
  }
}
