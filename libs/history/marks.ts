// What the applier remembers of the history, so that a sweep records only what is new, and can tell a stranger's file.

import { createHash } from "node:crypto";
import { deserialize, serialize } from "node:v8";
import type { Clock } from "../support/clock/clock.ts";
import type { Fact, RecordedFile } from "./entries.ts";
import { filesIn, keyOfFact } from "./facts.ts";

/** At about 70 for each directory, and 4 for each file. Beyond it, marks are read from the history again. */
const MOST_PACKED_BYTES = 64 * 1024 * 1024;
const BYTES_PER_NAME = 400;
const IN_USE_FOR_MS = 10_000;
/** A larger listing is remembered by its digest alone. */
const MOST_PACKS = 400;
const MOST_FILES = 20_000;

export interface Mark {
  digest: string | undefined;
  /** Of a listing: four bytes for each file. */
  files?: string;
  lacksChecksums?: boolean;
}

/** FNV-1a. */
function hashOf({ path, length }: Pick<RecordedFile, "path" | "length">): string {
  const text = `${length} ${path}`;
  let hash = 0x811c9dc5;
  for (let index = 0; index < text.length; index++) hash = Math.imul(hash ^ text.charCodeAt(index), 0x01000193);
  return String.fromCharCode(hash & 0xffff, hash >>> 16);
}

/** Those of the files that the listing lacks. Undefined if that is not known. */
export function unrecordedAmong<File extends RecordedFile>(mark: Mark | undefined, files: File[]): File[] | undefined {
  if (mark?.files === undefined) return undefined;
  const recorded = new Set(mark.files.match(/../gs));
  return files.filter((file) => !recorded.has(hashOf(file)));
}

/** `listed` are a listing's files, if they are at hand. */
export function markOf(fact: Fact, listed?: RecordedFile[]): Mark | undefined {
  if (fact.kind === "table" || fact.kind === "partition" || fact.kind === "settled") return undefined;
  if (fact.kind !== "files") return { digest: createHash("sha1").update(JSON.stringify(fact)).digest("base64") };
  if (fact.files.length > MOST_PACKS || fact.piece !== undefined) return { digest: fact.digest };
  const files = listed ?? filesIn(fact);
  return {
    digest: fact.digest,
    files: files.map(hashOf).join(""),
    lacksChecksums: files.some(({ length, checksum }) => length > 0 && checksum === undefined),
  };
}

/** The marks of one name's facts. */
export class Marks extends Map<string, Mark> {
  /** False if its last entries leave it behind, or still catching up. */
  isLevel = true;
  usedAt = 0;

  /** `exists` is false if the history has no state of it. */
  constructor(readonly exists = true) {
    super();
  }

  take(fact: Fact, listed?: RecordedFile[]): void {
    if (fact.kind === "dropped") return void this.delete(`files ${fact.partition}`);
    const [key, mark] = [keyOfFact(fact), markOf(fact, listed)];
    const before = fact.kind === "files" && fact.isAdded ? this.get(key) : undefined;
    if (mark && before) {
      const isKnown = before.files !== undefined && before.files.length < 2 * MOST_FILES;
      mark.files = isKnown && mark.files !== undefined ? before.files + mark.files : undefined;
      mark.lacksChecksums ||= before.lacksChecksums;
    }
    if (mark) this.set(key, mark);
  }
}

/** The marks of a name that is not in use, as bytes outside the heap. */
interface Packed extends Pick<Marks, "exists" | "isLevel"> {
  bytes: Buffer;
}

type Row = [key: string, digest: Mark["digest"], files: Mark["files"], lacksChecksums: Mark["lacksChecksums"]];

function pack(marks: Marks): Packed {
  const rows = [...marks].map(([key, { digest, files, lacksChecksums }]): Row => [key, digest, files, lacksChecksums]);
  return { exists: marks.exists, isLevel: marks.isLevel, bytes: serialize(rows) };
}

function unpack({ exists, isLevel, bytes }: Packed): Marks {
  const marks = Object.assign(new Marks(exists), { isLevel });
  for (const [key, digest, files, lacksChecksums] of deserialize(bytes) as Row[])
    marks.set(key, { digest, files, lacksChecksums });
  return marks;
}

/** What `get` gives is to be changed at once or not at all, since it is packed after a while. */
export class MarkCache {
  /** In both, the least recently used is first. */
  private readonly inUse = new Map<string, Marks>();
  private readonly packed = new Map<string, Packed>();
  private packedBytes = 0;

  constructor(private readonly clock: Clock) {}

  get(key: string): Marks | undefined {
    const packed = this.packed.get(key);
    const marks = packed ? unpack(packed) : this.inUse.get(key);
    if (marks) this.set(key, marks);
    return marks;
  }

  set(key: string, marks: Marks): void {
    marks.usedAt = this.clock.elapsed();
    this.forget(key);
    this.inUse.set(key, marks);
    this.trim();
  }

  forget(key: string): void {
    const packed = this.packed.get(key);
    if (packed) this.packedBytes -= packed.bytes.length + BYTES_PER_NAME;
    this.packed.delete(key);
    this.inUse.delete(key);
  }

  /** Those that are known to be gone. */
  ended(): string[] {
    return [...this.packed, ...this.inUse].flatMap(([key, { exists, isLevel }]) => (!exists && isLevel ? key : []));
  }

  trim(): void {
    for (const [key, marks] of this.inUse) {
      if (this.clock.elapsed() - marks.usedAt < IN_USE_FOR_MS) return;
      const packed = pack(marks);
      this.inUse.delete(key);
      this.packed.set(key, packed);
      this.packedBytes += packed.bytes.length + BYTES_PER_NAME;
      for (const oldest of this.packed.keys()) {
        if (this.packedBytes <= MOST_PACKED_BYTES || oldest === key) break;
        this.forget(oldest);
      }
    }
  }
}
