import { buffer } from "node:stream/consumers";
import { SkepError } from "../errors/errors.ts";
import { DirectorySet } from "../rules/directory-set.ts";
import type { Owner } from "../rules/replica-objects.ts";
import type { Storage } from "./storage.ts";
import { inOneSpelling, joinUri, normalizeUri, parentOf, pathBelow } from "./uri.ts";

const FORMAT = 1;
const DIRECTORY = ".skep-failback";

/** A directory or file on the source, and the place on the target that it was once copied from. */
export type Home = [source: string, target: string];

/** After a failback, external tables go back to where they were, and not below the base directory. */
export class Homes {
  private readonly targets: Map<string, string>;
  private readonly onSource: DirectorySet;
  private readonly onTarget: DirectorySet;

  constructor(homes: Home[] = []) {
    this.targets = new Map(homes.map(([source, target]) => [inOneSpelling(normalizeUri(source)), target]));
    this.onSource = new DirectorySet(this.targets.keys());
    this.onTarget = new DirectorySet(this.targets.values());
  }

  get isEmpty(): boolean {
    return this.targets.size === 0;
  }

  placeOf(location: string): string | undefined {
    const holder = this.onSource.holderOf(location);
    const target = holder && this.targets.get(holder);
    return target && joinUri(target, pathBelow(holder, inOneSpelling(location)) ?? "");
  }

  /** For a place in a home: the directory that holds that, and its scratch space. */
  rootOf(place: string): string | undefined {
    const holder = this.onTarget.holderOf(place);
    // In the place's own spelling.
    return holder && place.slice(0, place.indexOf(":")) + parentOf(holder).replace(/^[^:]+/, "");
  }
}

type Policy = Pick<Owner, "namespace" | "policy">;

/** What a failback leaves in the base directory of the side that it demotes, where it outlasts the state. */
export class FailbackFile<Content> {
  private readonly uri: string;

  constructor(
    private readonly storage: Storage,
    baseDirectory: string,
    { namespace, policy }: Policy,
    name: string,
  ) {
    this.uri = joinUri(baseDirectory, DIRECTORY, `${namespace}.${policy}.${name}.json`);
  }

  async read(): Promise<Content | undefined> {
    if ((await this.storage.status(this.uri)) === undefined) return undefined;
    const text = String(await buffer(this.storage.read(this.uri)));
    let found: { format?: unknown; content: Content } | undefined;
    try {
      found = JSON.parse(text);
    } catch {
      // It is reported below.
    }
    if (found?.format === FORMAT) return found.content;
    throw new SkepError(`${this.uri} is damaged, or from a later release of Skep.`, "Restore it, or run that release.");
  }

  /** A reader never sees part of it. */
  async write(content: Content): Promise<void> {
    const draft = `${this.uri}.draft`;
    await this.storage.write(draft, Buffer.from(JSON.stringify({ format: FORMAT, content })));
    await this.storage.rename(draft, this.uri);
  }
}

export function homesFile(storage: Storage, baseDirectory: string, policy: Policy): FailbackFile<Home[]> {
  return new FailbackFile(storage, baseDirectory, policy, "homes");
}

export async function readHomes(storage: Storage, baseDirectory: string, policy: Policy): Promise<Homes> {
  return new Homes(await homesFile(storage, baseDirectory, policy).read());
}
