// Splits a view's SQL far enough to tell names from strings and comments.

import { Unmappable } from "../failures.ts";

export type Dialect = "hive" | "spark" | "trino";

export interface Token {
  kind: "word" | "quoted" | "other";
  /** A name's without its quotes; all in lower case. */
  text: string;
  start: number;
  end: number;
}

const ESCAPED_STRINGS = /'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"/sy;
const BACKQUOTED = /`(?:[^`]|``)*`/y;

const LEXICONS: Record<Dialect, { string: RegExp; quoted: RegExp }> = {
  hive: { string: ESCAPED_STRINGS, quoted: BACKQUOTED },
  spark: { string: new RegExp(`[rR]'[^']*'|[rR]"[^"]*"|${ESCAPED_STRINGS.source}`, "sy"), quoted: BACKQUOTED },
  trino: { string: /'(?:[^']|'')*'/y, quoted: /"(?:[^"]|"")*"/y },
};
const BLANK = /\s+|--[^\r\n]*/y;
const WORD = /[\p{L}\p{N}_]+/uy;

/** Only Spark's comments nest. */
function endOfComment(sql: string, start: number, nests: boolean): number {
  const marks = nests ? /\/\*|\*\//g : /\*\//g;
  marks.lastIndex = start + 2;
  for (let depth = 1; depth > 0; ) {
    const [mark] = marks.exec(sql) ?? [];
    if (mark === undefined) throw new Unmappable("a comment in it does not end");
    depth += mark === "/*" ? 1 : -1;
  }
  return marks.lastIndex;
}

export function tokensOf(sql: string, dialect: Dialect): Token[] {
  const tokens: Token[] = [];
  const { string, quoted } = LEXICONS[dialect];
  for (let start = 0; start < sql.length; ) {
    const match = (pattern: RegExp): string | undefined => {
      pattern.lastIndex = start;
      return pattern.exec(sql)?.[0];
    };
    const blank = sql.startsWith("/*", start)
      ? sql.slice(start, endOfComment(sql, start, dialect === "spark"))
      : match(BLANK);
    if (blank) {
      start += blank.length;
      continue;
    }
    const [literal, name, word] = [match(string), match(quoted), match(WORD)];
    const found = literal ?? name ?? word ?? sql.charAt(start);
    if (/^['"`]$/.test(found)) throw new Unmappable("a quotation in it does not end");
    const kind = literal ? "other" : name ? "quoted" : word ? "word" : "other";
    const quote = found.charAt(0);
    const text = kind === "quoted" ? found.slice(1, -1).replaceAll(quote + quote, quote) : found;
    tokens.push({ kind, text: text.toLowerCase(), start, end: start + found.length });
    start += found.length;
  }
  return tokens;
}
