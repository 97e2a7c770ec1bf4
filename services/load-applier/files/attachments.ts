import type { Attachment } from "../../../libs/messages/change.ts";
import { parentOf } from "../../../libs/storage/uri.ts";
import { externalPlace } from "../catalog/placement.ts";
import type { Context, Work } from "../context.ts";
import { claimOf } from "./directories.ts";
import { copiesOf, fetchFiles } from "./fetch.ts";
import { promote } from "./promote.ts";
import { suspicionOf } from "./suspicion.ts";

/** A schema file or a jar goes where an external table's file would: to the base directory plus its path. */
export function attachmentPlaceOf(context: Context, uri: string): string {
  return externalPlace(context).directoryOf("", uri);
}

/** Copies those that differ. None is ever removed, since other objects may name it. Gives the first problem. */
export async function bringAttachments(work: Work, attachments: Attachment[] = []): Promise<string | undefined> {
  const { copies, givenTimes, paths, policy, signal, storage } = work;
  const root = policy.externalBaseDir;
  for (const { problem, uri: from, length, modifiedAt } of attachments) {
    if (problem !== null) continue;
    const uri = attachmentPlaceOf(work, from);
    await paths.run([claimOf(uri)], async () => {
      const held = await storage.status(uri);
      const suspicion = await suspicionOf(work, uri);
      if (!suspicion && held?.length === length && (await givenTimes.of(uri, held)) === modifiedAt) return;
      const path = uri.slice(uri.lastIndexOf("/") + 1);
      const files = copiesOf(parentOf(from), [{ path, length, modifiedAt, blockSize: 0, recycledUri: null }], false);
      const { groups, release } = await fetchFiles(copies, { root, groups: [files], urgency: "repair", signal });
      await promote(storage, root, [{ to: parentOf(uri), files: groups.flat(), held: new Set([path]) }]).finally(
        release,
      );
      await suspicion?.clear();
    });
  }
  return attachments.find(({ problem }) => problem !== null)?.problem ?? undefined;
}
