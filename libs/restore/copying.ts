import { createHash } from "node:crypto";
import pLimit, { type LimitFunction } from "p-limit";
import type { Config, Policy } from "../config/config.ts";
import type { FoundFile } from "../history/finder.ts";
import { directoriesOf, type FileEntry, isEmptyBaseMarker, planMirror } from "../model/manifest.ts";
import { allIn } from "../model/packed.ts";
import { attributesOf, Grants, makePrivate } from "../storage/grants.ts";
import { listHeld } from "../storage/manifests.ts";
import { privateLike } from "../storage/permissions.ts";
import type { Attributes, Status, Storage } from "../storage/storage.ts";
import { STORAGE_CALLS_AT_ONCE } from "../support/async/budgets.ts";
import { mapConcurrently } from "../support/async/concurrency.ts";
import { once } from "../support/async/once.ts";
import type { Clock } from "../support/clock/clock.ts";
import { hasFault } from "../support/errors/storage-error.ts";
import { extended } from "../support/extended.ts";
import { joinUri, parentOf } from "../support/uri.ts";
import { copyFile } from "../transfer/copier/copy-file.ts";
import { encryptsAt, refuseLostEncryption } from "../transfer/copier/encryption.ts";
import type { Job } from "../transfer/copier/transfer.ts";
import { isCopyOf } from "../transfer/copy-of.ts";
import { Originals } from "../transfer/originals.ts";

const FILES_AT_ONCE = 16;

export interface CopyingNeeds {
  clock: Clock;
  config: Pick<Config, "verifyChecksums">;
  policy: Pick<Policy, "allowUnencrypted" | "keepsPermissions" | "preserveAttributes">;
  storage: Storage;
  signal: AbortSignal;
}

function unlessMissing(error: unknown): undefined {
  if (hasFault(error, "missing")) return undefined;
  throw error;
}

/** Copies found files into directories that no table has yet, and leaves none more open than its original. */
export class Copying {
  private readonly slots: LimitFunction = pLimit(FILES_AT_ONCE);
  private readonly grants: Grants;
  private readonly originals: Originals;

  constructor(private readonly needs: CopyingNeeds) {
    const { clock, storage } = needs;
    this.grants = new Grants(storage, clock);
    this.originals = new Originals({ source: storage, target: storage }, clock);
  }

  /** Nobody else may enter it until it is whole. */
  async begin(directory: string): Promise<void> {
    if (this.appliesTo(directory)) await makePrivate(this.needs.storage, directory);
  }

  /** Makes the directory hold exactly these files. Those that an earlier run has copied stay. Throws VanishedError. */
  async fill(directory: string, files: FoundFile[], onCopied: (file: FoundFile) => void): Promise<void> {
    const { storage, signal } = this.needs;
    const held = allIn(await listHeld(storage, directory, signal));
    const { remove, removeFirst } = planMirror(files, held);
    await mapConcurrently([...removeFirst, ...remove], STORAGE_CALLS_AT_ONCE, (path) =>
      storage.remove(joinUri(directory, path)),
    );
    await this.add(directory, files, onCopied, new Map(held.map((file) => [file.path, file])));
  }

  /** The same, but it leaves the directory's other files. Without `present`, it looks for each. */
  async add(
    directory: string,
    files: FoundFile[],
    onCopied: (file: FoundFile) => void,
    present?: Map<string, FileEntry>,
  ): Promise<void> {
    const { storage, signal } = this.needs;
    const job = this.jobFor(directory);
    await mapConcurrently(files, FILES_AT_ONCE, (file) =>
      this.slots(async () => {
        signal.throwIfAborted();
        const to = joinUri(directory, file.path);
        const copy = present ? present.get(file.path) : await storage.status(to);
        if (copy && (await isCopyOf(storage, file, extended(copy, { uri: to })))) await this.giveLike(file.uri, to);
        else await this.copy(job, file, to);
        onCopied(file);
      }),
    );
  }

  /** For a file that is made from the original, and is not its copy. */
  async write(directory: string, original: FoundFile, bytes: Buffer): Promise<void> {
    const to = joinUri(directory, original.path);
    if (original.isEncrypted && !(await this.jobFor(directory).mayHoldEncrypted())) refuseLostEncryption(original.uri);
    await this.needs.storage.write(to, bytes);
    await this.giveLike(original.uri, to);
  }

  /** For the directories within one that was filled. `original` is where that one itself lies now, if anywhere. */
  async protectBelow(directory: string, files: FoundFile[], original: string | undefined): Promise<void> {
    if (!this.appliesTo(directory)) return;
    const homes = new Map<string, string>();
    for (const file of files.filter((one) => !isEmptyBaseMarker(one))) {
      const [inner, outer] = [file.path.split("/"), file.uri.split("/")];
      for (const path of directoriesOf([file]))
        if (!homes.has(path)) homes.set(path, outer.slice(0, path.split("/").length - inner.length).join("/"));
    }
    await mapConcurrently([...directoriesOf(files)], STORAGE_CALLS_AT_ONCE, async (path) => {
      const places = [original && joinUri(original, path), homes.get(path), original].flatMap((one) => one ?? []);
      for (const place of places) if (await this.giveLike(place, joinUri(directory, path))) return;
    });
  }

  /**
   * For a table's or a partition's own directory. `replica` is the place that it had, whose closed parents count. With
   * no original it stays its owner's alone.
   */
  async protect(directory: string, original: string | undefined, replica: string): Promise<void> {
    const { storage } = this.needs;
    const status = this.appliesTo(directory) ? await storage.status(directory) : undefined;
    const held = status && (await attributesOf(storage, directory, status));
    if (!status || !held) return;
    const own = original === undefined ? undefined : await storage.attributes(original).catch(unlessMissing);
    await this.give(directory, status, own ? await this.behindParents(own, replica, directory) : privateLike(held));
  }

  /** The parents that are gone do not count, and the stream may remove one at any time. */
  private async behindParents(own: Attributes, from: string, to: string): Promise<Attributes> {
    const wanted = await this.originals.behindParents(own, { from, to }).catch(unlessMissing);
    return wanted ?? this.behindParents(own, parentOf(from), to);
  }

  /**
   * A later pass or run trusts a file by its length and time. A copy has those even if it is corrupt, or if its original
   * was replaced as it was read, so it gets its name only once it has been checked.
   */
  private async copy(job: Job, file: FoundFile, to: string): Promise<void> {
    const unchecked = joinUri(parentOf(to), `.skep-copying-${createHash("sha256").update(file.path).digest("hex")}`);
    await copyFile(job, extended(file, { existingCopyUri: null, range: null }), unchecked);
    await job.storage.rename(unchecked, to);
  }

  private appliesTo(uri: string): boolean {
    return this.needs.policy.keepsPermissions && this.needs.storage.traitsOf(uri).hasPermissions;
  }

  private async giveLike(original: string, copy: string): Promise<boolean> {
    const { storage } = this.needs;
    const wanted = this.appliesTo(copy) ? await storage.attributes(original).catch(unlessMissing) : undefined;
    const status = wanted && (await storage.status(copy));
    if (wanted && status) await this.give(copy, status, wanted);
    return wanted !== undefined;
  }

  private give(uri: string, status: Status, wanted: Attributes): Promise<void> {
    return this.grants.give(uri, status, wanted, this.needs.policy.preserveAttributes);
  }

  private jobFor(directory: string): Job {
    const { config, policy, signal, storage } = this.needs;
    const probe = async (): Promise<boolean> => {
      const uri = joinUri(directory, ".skep-probe");
      return encryptsAt(storage, uri).finally(() => storage.remove(uri));
    };
    const encrypts = once(probe);
    return {
      storage,
      signal,
      verifiesChecksums: config.verifyChecksums,
      grant: policy.keepsPermissions ? (uri, status, wanted) => this.give(uri, status, wanted) : undefined,
      mayHoldEncrypted: async () => policy.allowUnencrypted || encrypts(),
      pace: (chunks) => chunks,
      count: async () => {},
    };
  }
}
