import { parseAcidDirectory } from "../../../libs/rules/acid-directories.ts";
import { emptyBaseMarker, type FileEntry } from "../../../libs/rules/manifest.ts";
import { expandEntries } from "../../../libs/storage/manifests.ts";
import type { Entry, Storage } from "../../../libs/storage/storage.ts";

/** The files of a transactional table's directories. An empty base hides all older rows, so it must arrive too. */
export async function expandAcidEntries(
  storage: Storage,
  location: string,
  entries: Entry[],
  signal: AbortSignal,
): Promise<FileEntry[]> {
  const files = await expandEntries(storage, location, entries, signal);
  const emptyBases = entries.filter(
    ({ name }) => parseAcidDirectory(name)?.kind === "base" && !files.some(({ path }) => path.startsWith(`${name}/`)),
  );
  return [...files, ...emptyBases.map(({ name }) => emptyBaseMarker(name))];
}
