import { NeedsResync } from "../model/failures.ts";
import { isHiddenName, isTransient } from "../model/manifest.ts";
import { allIn } from "../model/packed.ts";
import type { Pairing } from "../model/pairings.ts";
import type { Entry } from "../storage/storage.ts";
import { hasFault } from "../support/errors/storage-error.ts";
import { extended } from "../support/extended.ts";
import { joinUri } from "../support/uri.ts";
import { isUpToDate } from "./compare.ts";
import type { TransferWork } from "./transfers.ts";

type Parts = Pick<TransferWork, "knownCopies" | "policy" | "signal" | "storage">;

async function oneEarlierCopy({ signal, storage }: Parts, { to, files }: Pairing): Promise<Entry | undefined> {
  const added = new Set(allIn(files).map(({ path }) => path));
  const isEarlier = ({ kind, name }: Entry): boolean =>
    kind === "file" && !added.has(name) && !name.split("/").some((one) => isHiddenName(one) || isTransient(one));
  try {
    for await (const page of storage.listInPages(to, signal)) if (page.some(isEarlier)) return page.find(isEarlier);
  } catch (error) {
    if (!hasFault(error, "missing")) throw error;
  }
  return undefined;
}

/**
 * Files that are added without a listing must not join those of before an overwrite, which Spark may have made with no
 * event. An overwrite leaves none of the earlier files, so one of them tells.
 */
export async function checkNotOverwritten(work: Parts, pairing: Pairing): Promise<void> {
  const copy = await oneEarlierCopy(work, pairing);
  if (copy === undefined) return;
  const [from, to] = [joinUri(pairing.from, copy.name), joinUri(pairing.to, copy.name)];
  const original = await work.storage.status(from);
  if (original && (await isUpToDate(work, extended(original, { uri: from }), extended(copy, { uri: to })))) return;
  throw new NeedsResync(`${from} was removed or replaced, and no event had said so.`);
}
