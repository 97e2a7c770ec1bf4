// Finds the names in a query, and tells by their places which are tables, functions and columns.

import type { Token } from "./tokens.ts";

export interface Reference {
  role: "table" | "function" | "column";
  /** The names between its dots. */
  parts: Token[];
}

/** What holds between one pair of brackets. */
interface Scope {
  /** FROM begins a clause here, as it does not in `extract(year FROM t.day)`. */
  isQuery: boolean;
  isInFromClause: boolean;
  expectsTable: boolean;
  /** The arguments of a table function, whose input follows ON. */
  isTableFunction: boolean;
}

/** After these a comma no longer brings a table. */
const ENDS_FROM_CLAUSE = new Set(["select", "where", "having"]);
const NEEDS_BY = new Set(["group", "order", "cluster", "distribute", "sort"]);

const isName = (token: Token | undefined): token is Token => token !== undefined && token.kind !== "other";
const is = (token: Token | undefined, text: string): boolean => token?.kind !== "quoted" && token?.text === text;

function partsAt(tokens: Token[], at: number): Token[] {
  const parts = tokens.slice(at, at + 1);
  for (let next = at + 2; is(tokens[next - 1], "."); next += 2) {
    const token = tokens[next];
    if (!token || !(isName(token) || is(token, "*"))) break;
    parts.push(token);
  }
  return parts;
}

/** Acts on a word without dots. False if it is no keyword that matters here. */
function followKeyword(scope: Scope, tokens: Token[], at: number): boolean {
  const [before, token, after] = [tokens[at - 1], tokens[at], tokens[at + 1]];
  const word = token?.kind === "word" ? token.text : "";
  const beginsWindows = word === "window" && is(tokens[at + 2], "as") && is(tokens[at + 3], "(");
  if (ENDS_FROM_CLAUSE.has(word) || beginsWindows || (NEEDS_BY.has(word) && is(after, "by"))) {
    Object.assign(scope, { isQuery: scope.isQuery || word === "select", isInFromClause: false, expectsTable: false });
  } else if (word === "with" && is(before, "(")) {
    Object.assign(scope, { isQuery: true, isInFromClause: false, expectsTable: false });
  } else if (word === "from") {
    const isComparison = is(before, "distinct") && (is(tokens[at - 2], "is") || is(tokens[at - 2], "not"));
    // Hive and Spark let a query begin with its FROM.
    const beginsQuery = is(before, "(") && !is(tokens[at - 2], "trim");
    if ((scope.isQuery && !isComparison) || beginsQuery)
      Object.assign(scope, { isQuery: true, isInFromClause: true, expectsTable: true });
  } else if (word === "join" || word === "table" || (word === "on" && scope.isTableFunction)) scope.expectsTable = true;
  else return word === "lateral";
  return true;
}

export function referencesIn(tokens: Token[]): Reference[] {
  const references: Reference[] = [];
  const outer: Scope[] = [];
  let scope: Scope = { isQuery: true, isInFromClause: false, expectsTable: false, isTableFunction: false };
  let followsTableFunction = false;

  for (let at = 0; at < tokens.length; at++) {
    const token = tokens[at];
    const { expectsTable } = scope;
    if (isName(token)) {
      const parts = partsAt(tokens, at);
      // A field of something that is not a name, as in `items[0].price`.
      const isField = is(tokens[at - 1], ".");
      if (parts.length === 1 && !isField && followKeyword(scope, tokens, at)) continue;
      at += 2 * (parts.length - 1);
      const isCalled = is(tokens[at + 1], "(");
      // Hive puts a table's properties in brackets behind its name.
      const isFunction =
        isCalled && !(expectsTable && /^['"]/.test(tokens[at + 2]?.text ?? "") && is(tokens[at + 3], "="));
      if (!isField) references.push({ role: isFunction ? "function" : expectsTable ? "table" : "column", parts });
      followsTableFunction = isFunction && expectsTable;
      scope.expectsTable = false;
    } else if (is(token, "(") || is(token, "[")) {
      outer.push({ ...scope, expectsTable: false });
      scope = { isQuery: false, isInFromClause: expectsTable, expectsTable, isTableFunction: followsTableFunction };
      followsTableFunction = false;
    } else if (is(token, ")") || is(token, "]")) scope = outer.pop() ?? scope;
    else scope.expectsTable = is(token, ",") && scope.isInFromClause;
  }
  return references;
}
