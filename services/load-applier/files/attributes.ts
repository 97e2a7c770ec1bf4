import { isDeepStrictEqual } from "node:util";
import { mapConcurrently } from "../../../libs/async/concurrency.ts";
import { prefixesOf } from "../../../libs/rules/manifest.ts";
import { hasFault } from "../../../libs/storage/storage.ts";
import { joinUri } from "../../../libs/storage/uri.ts";
import type { Work } from "../context.ts";
import type { Pairing } from "./compare.ts";
import { checkPlaces } from "./roots.ts";

const PATHS_AT_ONCE = 16;

/**
 * If the policy asks for it, gives directories the source's owner, permissions and ACLs. A copier does that for the
 * files that it makes, but they can change on a file that is not copied again: those are `"and files"`.
 */
export async function keepAttributes(
  work: Work,
  root: string,
  pairings: Pairing[],
  extent: "directories" | "and files",
): Promise<void> {
  const { policy, signal, storage } = work;
  if (!policy.preserveAttributes) return;
  const pairs = pairings.flatMap(({ from, to, files }) => {
    const paths = files.flatMap(({ path }) => prefixesOf(path).slice(0, extent === "directories" ? -1 : undefined));
    return [...new Set(["", ...paths])].map((path) => ({ from: joinUri(from, path), to: joinUri(to, path) }));
  });
  await checkPlaces(
    work,
    root,
    pairs.map(({ to }) => to),
  );
  await mapConcurrently(pairs, PATHS_AT_ONCE, async ({ from, to }) => {
    signal.throwIfAborted();
    try {
      const wanted = await storage.attributes(from);
      const held = wanted && (await storage.attributes(to));
      if (wanted && held && !isDeepStrictEqual(wanted, held)) await storage.setAttributes(to, wanted);
    } catch (error) {
      // A later event or sweep deals with what has gone since it was listed.
      if (!hasFault(error, "missing")) throw error;
    }
  });
}
