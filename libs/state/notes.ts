import type { Note, PolicyState } from "./layout.ts";

/** Why each name is skipped, or incomplete, sorted by name. */
export async function readNotes(stored: PolicyState, kind: Note["kind"]): Promise<{ name: string; reason: string }[]> {
  const lacks = [...(await stored.lacks.all())].flatMap(([name, all]) =>
    Object.values(all).map((note): [string, Note] => [name, note]),
  );
  return [...(await stored.notes.all()), ...lacks]
    .filter(([, note]) => note.kind === kind)
    .sort(([one], [other]) => (one < other ? -1 : 1))
    .map(([name, { reason }]) => ({ name, reason }));
}
