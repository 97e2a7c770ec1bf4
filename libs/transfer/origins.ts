import type { Change } from "../bus/messages/change.ts";
import type { LeaseHolder } from "../leases/lease-holder.ts";
import { Homes } from "../model/homes.ts";
import { firstSegmentOf } from "../model/manifest.ts";
import { ORIGIN_MARKS, type Origin, originOf, placeBelow, splitPlace } from "../model/placement.ts";
import { checkWithin } from "../storage/links.ts";
import { messageOf, SkepError } from "../support/errors/errors.ts";
import { joinUri, pathBelow } from "../support/uri.ts";
import { readOriginOwner } from "./origin-marks.ts";
import { externalLocationsOf } from "./source-locations.ts";

/**
 * Keeps two source file systems that use the same paths apart. Each top directory below the base directory belongs
 * to the first that used it, and any other's goes to a directory named after it. That is recorded beside the files,
 * so that it outlasts Redis.
 */
export class Origins {
  /** By top directory: whose it is, or why that is not known. */
  private readonly owners = new Map<string, string | Error>();
  private readonly claiming = new Map<string, Promise<void>>();

  constructor(
    private readonly leaseHolder: Pick<LeaseHolder, "config" | "policy" | "storage">,
    readonly homes = new Homes(),
  ) {}

  /** Must come before `placeOf` for any location in the change. A failure shows there, and so only for its table. */
  async learn(change: Change): Promise<void> {
    for (const location of externalLocationsOf(change)) if (!(await this.learnLocation(location))) return;
  }

  /** The same for one location. False if the base directory failed. */
  async learnLocation(location: string): Promise<boolean> {
    let origin: Origin;
    try {
      if (this.homes.placeOf(location)) return true;
      origin = originOf(location);
    } catch {
      return true;
    }
    const { top, fileSystem } = origin;
    if (top === undefined || typeof this.owners.get(top) === "string") return true;
    const claim = this.claiming.get(top) ?? this.claim(top, fileSystem).finally(() => this.claiming.delete(top));
    this.claiming.set(top, claim);
    await claim;
    return !(this.owners.get(top) instanceof Error);
  }

  placeOf(location: string): string {
    const home = this.homes.placeOf(location);
    if (home) return home;
    const root = this.leaseHolder.policy.externalBaseDir;
    const origin = originOf(location);
    const owner = origin.top === undefined ? "" : this.owners.get(origin.top);
    if (typeof owner === "string") return placeBelow(root, origin, owner);
    throw new SkepError(
      `The place of ${location} is not recorded in ${joinUri(root, ORIGIN_MARKS)}.`,
      owner ? messageOf(owner) : "Skep tries again.",
    );
  }

  /** The way back from a place below the base directory. Undefined if its file system is none that is configured. */
  async originalOf(place: string): Promise<string | undefined> {
    const { config, policy, storage } = this.leaseHolder;
    const path = pathBelow(policy.externalBaseDir, place);
    if (!path) return undefined;
    const { fileSystem, rest } = splitPlace(path);
    const name =
      fileSystem ??
      (await readOriginOwner(storage, joinUri(policy.externalBaseDir, ORIGIN_MARKS, firstSegmentOf(path))));
    const root = ["file://", ...config.storage.keys()].find((one) => originOf(`${one}/`).fileSystem === name);
    return root && joinUri(`${root}/`, rest);
  }

  private async claim(top: string, fileSystem: string): Promise<void> {
    const { policy, storage } = this.leaseHolder;
    const marks = joinUri(policy.externalBaseDir, ORIGIN_MARKS, top);
    const first = (): Promise<string | undefined> => readOriginOwner(storage, marks);
    try {
      await checkWithin(storage, policy.externalBaseDir, [marks]);
      const owner = await first();
      if (owner === undefined) await storage.write(joinUri(marks, fileSystem), new Uint8Array());
      this.owners.set(top, owner ?? (await first()) ?? fileSystem);
    } catch (error) {
      this.owners.set(top, error as Error);
    }
  }
}
