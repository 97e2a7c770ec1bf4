import { Unmappable } from "../failures.ts";
import { type Reference, referencesIn } from "./references.ts";
import { type Dialect, type Token, tokensOf } from "./tokens.ts";

/** Gives a source database's name on the target. It throws Unmappable for one that has none. */
export type Rename = (database: string) => string;

export function renameBy(renames: Map<string, string>): Rename {
  return (database) => {
    const [other] = [...renames].find(([, to]) => to === database) ?? [];
    if (renames.has(database) || other === undefined) return renames.get(database) ?? database;
    throw new Unmappable(`it reads the database ${database}, and on the target that is the replica of ${other}`);
  };
}

export interface Query {
  sql: string;
  dialect: Dialect;
  /** The name by which the engine knows this metastore, if that is known. */
  catalog?: string;
  /** The engine may know it by other names too, as Trino always may. */
  hasOtherCatalogNames?: boolean;
}

function isAffected(rename: Rename, database: string): boolean {
  try {
    return rename(database) !== database;
  } catch {
    return true;
  }
}

/** Where the database stands in `catalog.database.name`, unless it is another catalog's. */
function afterCatalog(
  { catalog, dialect, hasOtherCatalogNames }: Query,
  [first, database]: Token[],
  rename: Rename,
): Token | undefined {
  if (first?.text === catalog) return database;
  // Or else the first is the database, and the last a branch.
  if (hasOtherCatalogNames && first && isAffected(rename, first.text))
    throw new Unmappable(`${first.text} in it may be a database or a catalog`);
  if ((dialect === "trino" || hasOtherCatalogNames) && database && isAffected(rename, database.text)) {
    throw new Unmappable(
      `it reads ${database.text} through the catalog ${first?.text}, which may or may not be this metastore`,
    );
  }
  return undefined;
}

/** `a.t.x` is a column of the table a.t, or else a field of a column t in something called a. */
function databaseOfColumn(query: Query, parts: Token[], all: Reference[], rename: Rename): Token | undefined {
  const [database, table] = parts.length > 3 && parts[0]?.text === query.catalog ? parts.slice(1) : parts;
  if (query.dialect === "hive" || parts.length < 3 || !database || !isAffected(rename, database.text)) return undefined;
  const isRead = all.some(
    ({ role, parts: named }) =>
      role === "table" && named.at(-1)?.text === table?.text && (named.at(-2) ?? database).text === database.text,
  );
  if (!isRead) return undefined;
  const isAlsoOther = all.some(
    ({ role, parts: named }) => (role === "table" || named.length === 1) && named.at(-1)?.text === database.text,
  );
  if (isAlsoOther && database === parts[0])
    throw new Unmappable(`${database.text} is a database in it, and also a table, an alias or a column`);
  return database;
}

function databaseIn(query: Query, { role, parts }: Reference, all: Reference[], rename: Rename): Token | undefined {
  if (role === "column") return databaseOfColumn(query, parts, all, rename);
  // Hive has no catalogs in its SQL: a third name is one of the table's own, such as an Iceberg branch.
  if (parts.length === 2 || (parts.length > 2 && query.dialect === "hive")) return parts[0];
  return parts.length > 2 ? afterCatalog(query, parts, rename) : undefined;
}

/** The query with the target's names for its databases. Nothing else in it changes. */
export function mapSql(query: Query, rename: Rename, hasRenames: boolean): string {
  const { sql, dialect } = query;
  const references = referencesIn(tokensOf(sql, dialect));
  const edits: { start: number; end: number; text: string }[] = [];
  for (const reference of references) {
    const { role, parts } = reference;
    const [first, last] = [parts[0], parts.at(-1)];
    if (dialect === "spark" && role === "table" && parts.length === 2 && last?.text.includes("/")) {
      throw new Unmappable("it reads files on the source by their path");
    }
    if (
      dialect === "spark" &&
      hasRenames &&
      role === "function" &&
      parts.length === 1 &&
      first?.text === "identifier"
    ) {
      throw new Unmappable("it builds a name with IDENTIFIER");
    }
    // Hive expands a function's name to one quoted `database.function`.
    const [, joined] =
      (dialect === "hive" && role === "function" && parts.length === 1 && /^([^.]+)\./.exec(first?.text ?? "")) || [];
    if (first && joined)
      edits.push({ start: first.start + 1, end: first.start + 1 + joined.length, text: rename(joined) });

    const token = databaseIn(query, reference, references, rename);
    const name = token && rename(token.text);
    if (!token || !name || name === token.text) continue;
    const quote = dialect === "trino" ? '"' : "`";
    // A name with no underscore or digit could be a keyword.
    const isPlain = token.kind === "word" && /^[a-z][a-z0-9]*[_0-9][a-z0-9_]*$/.test(name);
    edits.push({ ...token, text: isPlain ? name : quote + name + quote });
  }
  return edits.reduceRight((text, edit) => text.slice(0, edit.start) + edit.text + text.slice(edit.end), sql);
}
