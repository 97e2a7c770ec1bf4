import type { FileEntry } from "../../rules/manifest.ts";
import { listFiles } from "../../storage/manifests.ts";
import { sameContent } from "../../storage/same-content.ts";
import { hasFault, type Storage } from "../../storage/storage.ts";
import { joinUri } from "../../storage/uri.ts";

async function filesIfAny(storage: Storage, location: string | undefined): Promise<FileEntry[]> {
  return location === undefined
    ? []
    : listFiles(storage, location).catch((error: unknown) => {
        if (hasFault(error, "missing")) return [];
        throw error;
      });
}

/** The first file, of those modified since that time, that the copy of the directory lacks or has with other content. */
export async function findUncopiedFile(
  storage: Storage,
  original: string,
  copy: string | undefined,
  since: number,
): Promise<string | undefined> {
  const files = (await filesIfAny(storage, original)).filter(({ modifiedAt }) => modifiedAt >= since);
  const copies = new Map((files.length > 0 ? await filesIfAny(storage, copy) : []).map((file) => [file.path, file]));
  for (const { path, length, modifiedAt } of files) {
    const [uri, held] = [joinUri(original, path), copies.get(path)];
    if (copy === undefined || held?.length !== length) return uri;
    if (held.modifiedAt === modifiedAt) continue;
    if (!(await sameContent(storage, [uri, joinUri(copy, path)], new AbortController().signal))) return uri;
  }
  return undefined;
}
