import { isUtf8 } from "node:buffer";
import * as disk from "node:fs/promises";
import { Recent } from "../../support/async/recent.ts";
import { systemClock } from "../../support/clock/system-clock.ts";
import { StorageError } from "../../support/errors/storage-error.ts";
import { pathOf } from "../requests.ts";
import type { Attributes, Entry, Status } from "../storage.ts";
import { attributesFrom } from "./attributes.ts";
import type { Found } from "./calls.ts";
import { localFault, onDisk } from "./faults.ts";
import { ASCII } from "./files.ts";
import { inThread } from "./threads.ts";

const PAGE_NAMES = 1_000;
const ATTRIBUTES_KEPT_MS = 1_000;
/** So that several threads look up names while the next ones are read. */
const PAGES_AHEAD = 3;

function statusOf(path: string, [kind, length, modifiedAt, fileId]: Found, attributes: Attributes | undefined): Status {
  if (kind === "other") {
    const problem = `file://${path} is a pipe, socket or device, which cannot be copied.`;
    throw new StorageError("invalid", problem, "Move it out of the directory.");
  }
  const status: Status = { kind, length, modifiedAt };
  if (fileId) status.fileId = fileId;
  if (attributes) status.attributes = attributes;
  return status;
}

const recentAttributes = new Recent<Attributes | undefined>(systemClock, ATTRIBUTES_KEPT_MS);

/** Files with the same owner and mode share one object. */
const attributesIn = (access: string): Promise<Attributes | undefined> =>
  recentAttributes.get(access, async () =>
    access ? attributesFrom(...(access.split(" ").map(Number) as [number, number, number])) : undefined,
  );

async function statusFrom(path: string, found: Found | undefined): Promise<Status | undefined> {
  return found && statusOf(path, found, await attributesIn(found[4]));
}

export function status(uri: string): Promise<Status | undefined> {
  const path = pathOf(uri);
  return onDisk(`look up ${uri}`, "use", async () => {
    const [found] = await inThread("lookUp", path, [""]);
    return statusFrom(path, found);
  });
}

/** Each of the name's characters stands for one byte. */
function decodeName(directory: string, name: string): string {
  if (ASCII.test(name)) return name;
  const bytes = Buffer.from(name, "latin1");
  if (isUtf8(bytes)) return bytes.toString();
  throw new StorageError(
    "invalid",
    `${directory} holds a name that is not valid UTF-8: ${JSON.stringify(bytes.toString())} (hex ${bytes.toString("hex")}).`,
    "Rename that file.",
  );
}

/** Those that are still there. */
async function entriesOf(directory: string, all: [name: string, found: Found | undefined][]): Promise<Entry[]> {
  const byAccess = new Map<string, Attributes | undefined>();
  const entries: Entry[] = [];
  for (const [name, found] of all) {
    if (found === undefined) continue;
    const access = found[4];
    if (!byAccess.has(access)) byAccess.set(access, await attributesIn(access));
    entries.push({ name, ...statusOf(`${directory}/${name}`, found, byAccess.get(access)) });
  }
  return entries;
}

export async function* listInPages(uri: string): AsyncIterable<Entry[]> {
  const path = pathOf(uri);
  const action = `list ${uri}`;
  const attempt = <Result>(calls: () => Promise<Result>): Promise<Result> => onDisk(action, "use", calls);
  // Most directories take one trip to a thread. What goes wrong there is met again, and told apart, below.
  const small = await inThread("listSmall", path).catch(() => undefined);
  if (small) return yield await attempt(() => entriesOf(path, small));

  const identity = await attempt(() => disk.stat(path, { bigint: true }));
  if (!identity.isDirectory()) throw localFault("invalid", action, "it is not a directory");
  const directory = await attempt(() => disk.opendir(path, { encoding: "latin1", bufferSize: PAGE_NAMES }));

  const readNames = async (): Promise<string[]> => {
    const names: string[] = [];
    // The first fills the buffer, from which the others come without a wait.
    for (let next = await directory.read(); next !== null; next = directory.readSync())
      if (names.push(decodeName(uri, next.name)) === PAGE_NAMES) break;
    return names;
  };
  const lookUp = async (names: string[]): Promise<Entry[]> => {
    const found = await inThread("lookUp", `${path}/`, names);
    const entries = await entriesOf(
      path,
      names.map((name, index) => [name, found[index]]),
    );
    // If the directory itself was moved meanwhile, every child seems gone, and it would pass for an empty one.
    if (entries.length < names.length && (await disk.stat(path, { bigint: true })).ino !== identity.ino) {
      throw localFault("missing", action, "it was replaced during the listing");
    }
    return entries;
  };
  try {
    const pages: Promise<Entry[]>[] = [];
    for (let isOver = false; !isOver; ) {
      const names = await attempt(readNames);
      isOver = names.length < PAGE_NAMES;
      pages.push(attempt(() => lookUp(names)));
      // The caller may stop before it comes to this one.
      pages.at(-1)?.catch(() => {});
      for (const page of pages.splice(0, isOver ? pages.length : pages.length - PAGES_AHEAD)) yield await page;
    }
  } finally {
    await attempt(() => directory.close());
  }
}
