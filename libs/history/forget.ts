import { isStep } from "./entries.ts";
import { removeKept, type UpkeepNeeds } from "./expiry.ts";
import { fileBatch, writeBatch, writeHead } from "./filing.ts";
import { fold } from "./fold.ts";
import type { View } from "./reader.ts";

const ALL = "~";

export interface Forgetting {
  /** The table's names, each with the last entry that is to go. */
  names: Map<string, string>;
  bytes: number;
  /** False if the history has nothing under that name. */
  isKnown: boolean;
}

/** What it would take to erase a table's history, under this name and those that it had before. */
export async function planForgetting(view: View, key: string): Promise<Forgetting> {
  const names = new Map([[key, ALL]]);
  let isKnown = false;
  for (const queue = [key]; queue.length > 0; ) {
    const name = queue.pop() ?? "";
    for await (const entry of view.entriesOf(name)) {
      isKnown = true;
      const former = isStep(entry) && entry.happening?.action === "renamed" ? entry.happening.detail : undefined;
      if (former === undefined || entry.order > (names.get(name) ?? "")) continue;
      if (entry.order <= (names.get(former) ?? "")) continue;
      names.set(former, entry.order);
      queue.push(former);
    }
  }
  const doomed = (await view.aboutPlaces()).filter((entry) => entry.order <= (names.get(entry.name) ?? ""));
  const bytes = doomed.reduce((sum, entry) => sum + (entry.kind === "removal" ? entry.bytes : 0), 0);
  return { names, bytes, isKnown: isKnown || doomed.length > 0 };
}

/**
 * Removes the table's kept files and its earlier states. How it stands now stays, so that the applier can go on from
 * that. The caller holds the lease `leases.history`.
 */
export async function forget(needs: UpkeepNeeds, key: string): Promise<Forgetting> {
  const { clock, reader, storage } = needs;
  let view = await reader.view();
  const plan = await planForgetting(view, key);
  const { names } = plan;
  // A batch names them even if the log is empty, so that what is left of them expires in its turn.
  const last = view.segments.at(-1)?.file ?? "";
  do {
    await fileBatch(storage, view, clock.now(), [...names.keys()]);
    view = await reader.view();
  } while (view.segments.some(({ file }) => file <= last));

  const batches = [];
  for (const batch of view.head.batches) {
    const { names: touched = [], entries = [] } = (await view.readBatch(batch.number)) ?? {};
    const doomed = entries.filter((entry) => entry.kind === "removal" && entry.order <= (names.get(entry.name) ?? ""));
    await removeKept(storage, view, doomed);
    // The records stay without their paths, since the applier may be moving files for one of them just now.
    const left = entries.map((entry) => (doomed.includes(entry) ? { ...entry, directories: [], bytes: 0 } : entry));
    const isChanged = doomed.length > 0;
    const bytes = isChanged
      ? await writeBatch(storage, view, batch.number, { names: touched, entries: left })
      : batch.bytes;
    batches.push({ ...batch, bytes });
  }
  await writeHead(storage, view, { ...view.head, batches });
  // The present name last, since it is what leads to the others.
  for (const [name, through] of [...names].reverse()) {
    await fold(needs, view, name, await view.filesOf(name), { through, isForgotten: true });
  }
  return plan;
}
