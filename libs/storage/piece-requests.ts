// What every kind of storage refuses alike about parts of a file.
import { checkModifiedAt, checkRename } from "./requests.ts";
import { type Range, StorageError } from "./storage.ts";

export function checkRange(uri: string, range: Range | undefined): void {
  if (!range || [range.offset, range.length].every((count) => Number.isSafeInteger(count) && count >= 0)) return;
  throw new StorageError(
    "invalid",
    `Cannot read ${range.length} bytes of ${uri} from offset ${range.offset}.`,
    "Give both as whole numbers from 0 on.",
  );
}

export function checkAssemble(pieces: string[], to: string, modifiedAt: number): void {
  checkModifiedAt(to, modifiedAt);
  if (pieces.length === 0) throw new StorageError("invalid", `Cannot assemble ${to} from nothing.`, "Name its pieces.");
  for (const piece of pieces) checkRename(piece, to);
}
