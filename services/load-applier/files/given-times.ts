import { createHash } from "node:crypto";
import type { FileStatus, Storage } from "../../../libs/storage/storage.ts";

/** At about 80 bytes each. */
const MAX_FILES = 500_000;
/** A sweep goes round, so with more files than fit, always making room would leave none to be found again. */
const MISSES_PER_EVICTION = 16;

/** The times that copies were given. An object store tells them one request at a time, so they are remembered. */
export class GivenTimes {
  private readonly known = new Map<string, number>();
  private misses = 0;

  constructor(private readonly storage: Storage) {}

  /** `held` is what a listing says of the file. */
  async of(uri: string, held: FileStatus): Promise<number | undefined> {
    if (!this.storage.traitsOf(uri).isObjectStore) return held.modifiedAt;
    const key = createHash("sha1")
      .update(`${held.length} ${held.modifiedAt} ${uri}`)
      .digest()
      .toString("latin1", 0, 16);
    const remembered = this.known.get(key);
    if (remembered !== undefined) return remembered;
    const time = await this.storage.givenTime(uri);
    if (this.known.size >= MAX_FILES && ++this.misses % MISSES_PER_EVICTION === 0) {
      this.known.delete(this.known.keys().next().value ?? "");
    }
    if (time !== undefined && this.known.size < MAX_FILES) this.known.set(key, time);
    return time;
  }
}
