import type { Storage } from "../../storage/storage.ts";

/** Not with `readline`, which in newer Nodes also ends a line at characters that JSON allows in a string. */
export async function* readLines<Action>(storage: Storage, uri: string): AsyncIterable<Action> {
  const decoder = new TextDecoder();
  let unfinished = "";
  for await (const chunk of storage.read(uri)) {
    const lines = (unfinished + decoder.decode(chunk, { stream: true })).split("\n");
    unfinished = lines.pop() ?? "";
    for (const line of lines) if (line.trim()) yield JSON.parse(line);
  }
  if (unfinished.trim()) yield JSON.parse(unfinished);
}
