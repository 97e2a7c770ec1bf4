import { checkRange } from "../requests.ts";
import type { Range, Storage } from "../storage.ts";
import type { Download, WebHdfsClient } from "./client.ts";
import { HdfsError, unavailable } from "./faults.ts";
import { get } from "./operations.ts";

const PAST_THE_END = /^Offset=\d+ out of the range|^Cannot seek after EOF/;

export async function* readFile(
  storage: Pick<Storage, "status">,
  client: WebHdfsClient,
  uri: string,
  signal: AbortSignal | undefined,
  range: Range | undefined,
): AsyncIterable<Uint8Array> {
  checkRange(uri, range);
  const query = { op: "OPEN", ...(range && { offset: String(range.offset), length: String(range.length) }) };
  let download: Download;
  try {
    download = await client.download({ ...get(`read ${uri}`, uri, query), signal });
  } catch (error) {
    if (range && error instanceof HdfsError && PAST_THE_END.test(error.reason)) return;
    throw error;
  }
  let received = 0;
  for await (const chunk of download.chunks) {
    received += chunk.length;
    yield chunk;
  }
  // Behind a proxy that drops the length, a broken connection looks like the end of the file.
  const expected = download.length ?? lengthWithin((await storage.status(uri))?.length, range);
  if (expected === undefined || received < expected) {
    throw unavailable(download.call, `broke off after ${received} bytes`);
  }
}

function lengthWithin(fileLength: number | undefined, range: Range | undefined): number | undefined {
  return range && fileLength !== undefined ? Math.min(range.length, fileLength - range.offset) : fileLength;
}
