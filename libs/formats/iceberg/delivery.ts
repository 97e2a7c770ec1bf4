// Puts a table's files in their places in the replica. The copiers bring the plain ones, and rewrite the deletes.

import type { Rewriting } from "../../bus/messages/copy.ts";
import { NeedsResync } from "../../model/failures.ts";
import type { FileEntry } from "../../model/manifest.ts";
import { keyOf } from "../../model/names.ts";
import type { TableName } from "../../model/objects.ts";
import { targetDatabaseOf } from "../../model/scope.ts";
import { externalPlace } from "../../replica/placement.ts";
import { fileEntryOf } from "../../storage/manifests.ts";
import { STORAGE_CALLS_AT_ONCE } from "../../support/async/budgets.ts";
import { mapConcurrently } from "../../support/async/concurrency.ts";
import { groupedBy } from "../../support/distinct.ts";
import { onSource } from "../../support/shared-names.ts";
import { joinUri, lastSegmentOf, normalizeUri, parentOf, pathBelow } from "../../support/uri.ts";
import { isUpToDate } from "../../transfer/compare.ts";
import { encryptsAt, refuseLostEncryption } from "../../transfer/copier/encryption.ts";
import { copiesOf, Fetched } from "../../transfer/fetch.ts";
import { claimOf } from "../../transfer/path-claims.ts";
import { EVERY_NAME, moveFiles, publish } from "../../transfer/publish.ts";
import { Remover } from "../../transfer/remove.ts";
import { withRewritten } from "../../transfer/rewritten.ts";
import { byRoot, byScratchRoot, checkPlaces, rootFor, scratchRootFor } from "../../transfer/roots.ts";
import type { Reservation } from "../../transfer/scratch.ts";
import { renamesOf } from "../renames.ts";
import type { TargetWork } from "../target-format.ts";
import type { DeleteFile, Destination, PlainFile, RewrittenFile } from "./carry.ts";
import type { Names } from "./names.ts";
import { originalOf, readerOf, sharedNamesOn } from "./reader.ts";

interface Wanted {
  from: string;
  to: string;
  isNew: boolean;
  files: FileEntry[];
  replaced: Pick<FileEntry, "path" | "length">[];
}

export interface Order {
  /** The source's. */
  name: TableName;
  names: Names;
  /** The table's directory on the source. */
  location: string;
  /** Nothing that is there is taken on trust. */
  isThorough: boolean;
  /** Not even a file with the right length and time. */
  isSuspect: boolean;
}

export class Delivery implements Destination {
  readonly names: Names;
  readonly renames: Map<string, string>;
  /** In the plain files that it has met. */
  bytes = 0;
  private readonly reservations = new Map<string, Promise<Reservation>>();
  private written = 0;

  constructor(
    private readonly work: TargetWork,
    private readonly order: Order,
  ) {
    this.names = order.names;
    this.renames = renamesOf(work);
  }

  async placeOf(uri: string): Promise<string> {
    await this.work.origins.learnLocation(uri);
    return externalPlace(this.work).directoryOf("", uri);
  }

  async copy(files: PlainFile[]): Promise<void> {
    const { work } = this;
    const directories = [...groupedBy(files, ({ uri }) => parentOf(uri)).values()];
    const compared = await mapConcurrently(directories, STORAGE_CALLS_AT_ONCE, (own) => this.compare(own));
    const lacking = compared.filter((one) => one.files.length > 0);
    for (const [root, own] of byRoot(work, work.policy.externalBaseDir, lacking, ({ to }) => to))
      for (const [scratchRoot, wanted] of await byScratchRoot(work, root, own, ({ to }) => to))
        await this.bring(root, scratchRoot, wanted);
  }

  async put({ uri, place, bytes, isSame }: RewrittenFile): Promise<number> {
    const { work } = this;
    const { permissions, policy, sourceStorage, storage } = work;
    const [held, original] = await Promise.all([storage.status(place), sourceStorage.status(uri)]);
    if (original === undefined) throw new NeedsResync(`${uri} has gone from the source.`);
    if (held && (await readerOf(work, place).open(place, isSame))) return held.length;

    const root = rootFor(work, policy.externalBaseDir, parentOf(place));
    const reservation = await this.reserve(await scratchRootFor(work, root, parentOf(place)));
    const at = joinUri(reservation.uri, String(this.written++));
    if (original.encryption === "key" && !policy.allowUnencrypted && !(await encryptsAt(storage, at)))
      refuseLostEncryption(uri);
    await storage.write(at, bytes);
    await permissions.giveLike({ uri, status: original }, at);
    await this.publishOne(root, { uri, place, length: bytes.length, at }, held);
    return bytes.length;
  }

  async putDeletes({ kind, uri, place }: DeleteFile): Promise<number> {
    const { work, order } = this;
    const { origins, policy, sourceStorage, storage } = work;
    const held = await storage.status(place);
    if (held && !order.isThorough) return held.length;
    const root = rootFor(work, policy.externalBaseDir, parentOf(place));
    const owner = { root: await scratchRootFor(work, root, parentOf(place)), name: keyOf(order.name) };
    const original = fileEntryOf("deletes", await originalOf(sourceStorage, { uri }));
    const file = { ...original, uri, existingCopyUri: held ? place : null, range: null };
    // Its data files nearly always lie in one of these.
    const [places, directories]: [Rewriting["places"], string[]] = [[], [order.location, parentOf(uri)]];
    for (;;) {
      for (const from of directories
        .splice(0)
        .map(normalizeUri)
        .filter((one) => parentOf(one) !== one)) {
        places.push({ from, to: await this.placeOf(from) });
        places.push(...origins.exceptionsWithin(from));
      }
      const rewriting = { kind, home: order.location, places };
      const length = await withRewritten(work, owner, { ...file, rewriting }, async (copy) => {
        directories.push(...copy.unplaced.map((one) => onSource(sharedNamesOn("source", work), one)));
        if (copy.isHeld) return held?.length;
        if (copy.unplaced.length > 0) return undefined;
        await this.publishOne(root, { ...copy, uri, place }, held);
        return copy.length;
      });
      if (length !== undefined) return length;
    }
  }

  private publishOne(
    root: string,
    { uri, place, length, at }: { uri: string; place: string; length: number; at: string },
    held: { length: number } | undefined,
  ): Promise<void> {
    const [to, path] = [parentOf(place), lastSegmentOf(place)];
    const replaced = held ? [{ path, length: held.length }] : [];
    return this.changing(root, [{ from: parentOf(uri), to, replaced }], (remover) => {
      const [files, beforeReplacing] = [[{ uri, path, length, at }], remover.replacing(to, replaced)];
      return moveFiles(this.work, root, { to, files, held: EVERY_NAME, beforeReplacing });
    });
  }

  async release(): Promise<void> {
    for (const reservation of await Promise.allSettled(this.reservations.values()))
      if (reservation.status === "fulfilled") reservation.value.release();
  }

  private reserve(root: string): Promise<Reservation> {
    const reservation = this.reservations.get(root) ?? this.work.copies.scratch.reserve(root);
    this.reservations.set(root, reservation);
    return reservation;
  }

  /** The files of one directory. */
  private async compare(files: PlainFile[]): Promise<Wanted> {
    const { work, order } = this;
    const [from = "", to = ""] = [files[0]?.uri, files[0]?.place].map((one) => one && parentOf(one));
    const wanted: Wanted = { from, to, isNew: !(await work.storage.status(to)), files: [], replaced: [] };
    await mapConcurrently(files, STORAGE_CALLS_AT_ONCE, async (file) => {
      const path = lastSegmentOf(file.uri);
      const [status, held] = await Promise.all([
        originalOf(work.sourceStorage, file),
        wanted.isNew ? undefined : work.storage.status(file.place),
      ]);
      const original = fileEntryOf(path, status);
      this.bytes += original.length;
      const copy = held && { ...fileEntryOf(path, held), uri: file.place };
      if (copy && !order.isSuspect && (await isUpToDate(work, { ...original, uri: file.uri }, copy))) return;
      wanted.files.push(original);
      if (copy) wanted.replaced.push(copy);
    });
    return wanted;
  }

  private async bring(root: string, scratchRoot: string, wanted: Wanted[]): Promise<void> {
    const { work } = this;
    const { copies, signal, storage, urgency } = work;
    let fetched: Fetched | undefined;
    const fetch = (): Promise<Fetched> =>
      Fetched.fetch(copies, {
        ...{ root: scratchRoot, name: keyOf(this.order.name), urgency, signal },
        groups: wanted.map((one) => copiesOf(one.from, one.files)),
        // No reader looks at a file until the table's metadata names it.
        unseenPlaces: wanted.map(({ to, replaced }) => (replaced.length === 0 ? to : undefined)),
      });
    try {
      // On an object store the copiers may write to the final paths, so those must be claimed first.
      if (storage.traitsOf(scratchRoot).renamesAtOnce) fetched = await fetch();
      await this.changing(root, wanted, async (remover) => {
        fetched ??= await fetch();
        const publications = wanted.map(({ to, isNew, replaced }, index) => ({
          to,
          files: fetched?.groups[index] ?? [],
          held: isNew ? undefined : EVERY_NAME,
          beforeReplacing: remover.replacing(to, replaced),
        }));
        await publish(work, fetched, publications);
      });
    } finally {
      fetched?.release();
    }
  }

  private changing(
    root: string,
    directories: Pick<Wanted, "from" | "to" | "replaced">[],
    change: (remover: Remover) => Promise<void>,
  ): Promise<void> {
    const { work, order } = this;
    const { claims, paths, permissions, policy } = work;
    const places = directories.map(({ to }) => to);
    return paths.run(places.map(claimOf), async () => {
      await checkPlaces(work, root, places);
      const home = { from: order.location, to: await this.placeOf(order.location) };
      const owned = new Set(places.map((place) => (pathBelow(home.to, place) === undefined ? place : home.to)));
      for (const place of owned) await claims.take(place, targetDatabaseOf(policy, order.name.database));
      if (owned.has(home.to) && home.to !== policy.externalBaseDir) await permissions.enter(home, true);
      const losing = directories.filter(({ replaced }) => replaced.length > 0);
      const bytes = losing.flatMap(({ replaced }) => replaced).reduce((sum, { length }) => sum + length, 0);
      const removal = { root, directories: losing.map(({ to }) => to), isWhole: false, isSuspect: true, bytes };
      await change(await Remover.begin(work, order.name, removal));
    });
  }
}
