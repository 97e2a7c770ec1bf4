import type { Table } from "../../model/objects.ts";
import { pointerOf } from "./names.ts";
import { type ReaderNeeds, readerOf } from "./reader.ts";

/** The addresses of all the files that its snapshots need, wherever they lie. */
export async function namedFilesOf(needs: ReaderNeeds, table: Table): Promise<string[]> {
  const [reader, uris] = [readerOf(needs, table.sd?.location ?? ""), new Set<string>()];
  await reader.eachFile(pointerOf(table), async ({ path }) => void uris.add(reader.uriOf(path)));
  return [...uris];
}
