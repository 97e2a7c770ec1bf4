import { filesIn } from "../../history/facts.ts";
import type { RestoreFormat } from "../restore-format.ts";

export const directoryRestore: RestoreFormat = {
  search:
    ({ finder, since }) =>
    async (listing) => {
      const files = filesIn(listing);
      const found = await finder.find(listing, files, since);
      return { files: [...found.values()], lost: files.find(({ path }) => !found.has(path))?.path };
    },
};
