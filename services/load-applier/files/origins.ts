import { messageOf, SkepError } from "../../../libs/errors/errors.ts";
import type { Change } from "../../../libs/messages/change.ts";
import { externalLocationsOf } from "../../../libs/rules/source-locations.ts";
import { checkWithin } from "../../../libs/storage/links.ts";
import { listEntriesIfAny } from "../../../libs/storage/manifests.ts";
import { joinUri, parseUri } from "../../../libs/storage/uri.ts";
import type { Tenure } from "../tenure.ts";

/** Holds `<top directory>/<file system>`, an empty file, for each top directory. */
const MARKS = ".skep-origins";
const OTHERS = "skep-file-systems";

interface Origin {
  /** As one name in a path. */
  fileSystem: string;
  /** The first name in the path; undefined if it cannot stand directly below the base directory. */
  top: string | undefined;
  path: string;
}

function originOf(location: string): Origin {
  const { fileSystem, path } = parseUri(location);
  const [, top = ""] = path.split("/", 2);
  const name = fileSystem
    .toLowerCase()
    .replace(/^s3:/, "s3a:")
    .replace("://", "_")
    .replace(/[^a-z0-9._-]/gu, (character) => `~${character.codePointAt(0)?.toString(16)}`);
  return { fileSystem: name, top: ["", MARKS, OTHERS].includes(top) ? undefined : top, path };
}

/**
 * Keeps two source file systems that use the same paths apart. Each top directory below the base directory belongs
 * to the first that used it, and any other's goes to a directory named after it. That is recorded beside the files,
 * so that it outlasts Redis.
 */
export class Origins {
  /** By top directory: whose it is, or why that is not known. */
  private readonly owners = new Map<string, string | Error>();
  private readonly claiming = new Map<string, Promise<void>>();

  constructor(private readonly tenure: Pick<Tenure, "policy" | "storage">) {}

  /** Must come before `placeOf` for any location in the change. A failure shows there, and so only for its table. */
  async learn(change: Change): Promise<void> {
    for (const location of externalLocationsOf(change)) {
      let origin: Origin;
      try {
        origin = originOf(location);
      } catch {
        continue;
      }
      const { top, fileSystem } = origin;
      if (top === undefined || typeof this.owners.get(top) === "string") continue;
      const claim = this.claiming.get(top) ?? this.claim(top, fileSystem).finally(() => this.claiming.delete(top));
      this.claiming.set(top, claim);
      await claim;
      if (this.owners.get(top) instanceof Error) return;
    }
  }

  placeOf(location: string): string {
    const root = this.tenure.policy.externalBaseDir;
    const { fileSystem, top, path } = originOf(location);
    const owner = top === undefined ? "" : this.owners.get(top);
    if (typeof owner === "string")
      return owner === fileSystem ? joinUri(root, path) : joinUri(root, OTHERS, fileSystem, path);
    throw new SkepError(
      `The place of ${location} is not recorded in ${joinUri(root, MARKS)}.`,
      owner ? messageOf(owner) : "Skep tries again.",
    );
  }

  private async claim(top: string, fileSystem: string): Promise<void> {
    const { policy, storage } = this.tenure;
    const marks = joinUri(policy.externalBaseDir, MARKS, top);
    // Another policy with the same base directory may be doing the same.
    const first = async (): Promise<string | undefined> =>
      (await listEntriesIfAny(storage, marks))?.sort((one, other) => one.modifiedAt - other.modifiedAt)[0]?.name;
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
