import * as z from "zod";
import { StorageError } from "../../../support/errors/storage-error.ts";
import { isUnknownOperation } from "../faults.ts";
import { type HdfsStatus, undone } from "../protocol.ts";
import type { WebHdfsClient } from "./client.ts";
import type { Operation } from "./operations.ts";
import { FILE_STATUS, get } from "./operations.ts";

const LISTING_ANSWER = z.object({ FileStatuses: z.object({ FileStatus: z.array(FILE_STATUS) }) });
const PAGE_ANSWER = z.object({
  DirectoryListing: z.object({ partialListing: LISTING_ANSWER, remainingEntries: z.int() }),
});

/** Those whose server has refused to list in pages, as a router and Hadoop before 2.8 do. */
const withoutPages = new WeakSet<WebHdfsClient>();

async function pageOf(client: WebHdfsClient, operation: Operation): Promise<z.infer<typeof PAGE_ANSWER> | undefined> {
  try {
    return withoutPages.has(client) ? undefined : await client.ask(operation, PAGE_ANSWER);
  } catch (error) {
    if (!isUnknownOperation(error, "LISTSTATUS_BATCH")) throw error;
    withoutPages.add(client);
    return undefined;
  }
}

/** In one answer. */
async function listedAfter(client: WebHdfsClient, action: string, uri: string, last?: string): Promise<HdfsStatus[]> {
  const all = (await client.ask(get(action, uri, { op: "LISTSTATUS" }), LISTING_ANSWER)).FileStatuses.FileStatus;
  if (last === undefined) return all;
  const sent = all.findIndex(({ pathSuffix }) => pathSuffix === last) + 1;
  if (sent === 0) throw new StorageError("unavailable", `Cannot ${action}: it changed meanwhile.`, "Try again.");
  return all.slice(sent);
}

/** A page at a time, so that the NameNode never builds one huge answer. */
export async function* childrenOf(client: WebHdfsClient, action: string, uri: string): AsyncIterable<HdfsStatus[]> {
  for (let startAfter: string | undefined; ; ) {
    const query = { op: "LISTSTATUS_BATCH", ...(startAfter === undefined ? {} : { startAfter }) };
    const page = (await pageOf(client, get(action, uri, query)))?.DirectoryListing;
    if (!page) return yield await listedAfter(client, action, uri, startAfter);
    const children = page.partialListing.FileStatuses.FileStatus;
    yield children;
    if (page.remainingEntries === 0) return;
    const last = children.at(-1)?.pathSuffix;
    if (last === undefined || last === startAfter) throw undone(action, "the server sent no next page");
    // The NameNode decodes startAfter twice, so after "at=00%3A00" it would skip children without a word.
    // Encoding it twice would do the same harm on a server that does not. HttpFS trims it.
    if (last.includes("%") || last !== last.trim()) return yield await listedAfter(client, action, uri, last);
    startAfter = last;
  }
}
