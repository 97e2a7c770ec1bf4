/** Ids are printed as strings, because a JSON reader may round a 64-bit number. */
export function printJson(value: unknown): void {
  print(JSON.stringify(value, (_, field) => (typeof field === "bigint" ? String(field) : field), 2));
}

/** Names and reasons come from Hive, so they are not let move the cursor or recolour the terminal. */
export function printable(text: string): string {
  return text.replace(/[^\P{Cc}\n\t]/gu, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

export function print(...lines: string[]): void {
  process.stdout.write(`${printable(lines.join("\n"))}\n`);
}
