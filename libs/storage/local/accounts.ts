// The names of local users and groups.
import { execFile } from "node:child_process";
import { readFile } from "node:fs/promises";
import { promisify } from "node:util";

export type AccountKind = "passwd" | "group";

interface Account {
  name: string;
  id: number;
}

/** Short enough that an account added to cure an error is found without a restart. */
const REMEMBERED_MS = 60_000;
const GETENT_TIMEOUT_MS = 10_000;
const GETENT_NOT_FOUND = 2;
const NUMBER = /^\d{1,10}$/;
/** The next number means "leave it" to chown. */
const LARGEST_ID = 2 ** 32 - 2;

const remembered = new Map<string, { until: number; account: Promise<Account | undefined> }>();

/** The number as text, if it has no name. */
export async function nameOf(kind: AccountKind, id: number): Promise<string> {
  return (await lookUp(kind, String(id)))?.name ?? String(id);
}

export async function idOf(kind: AccountKind, name: string): Promise<number | undefined> {
  if (NUMBER.test(name)) return Number(name) <= LARGEST_ID ? Number(name) : undefined;
  return (await lookUp(kind, name))?.id;
}

function lookUp(kind: AccountKind, nameOrId: string): Promise<Account | undefined> {
  const key = `${kind}:${nameOrId}`;
  const known = remembered.get(key);
  if (known && known.until > performance.now()) return known.account;
  const account = search(kind, nameOrId);
  remembered.set(key, { until: performance.now() + REMEMBERED_MS, account });
  account.catch(() => remembered.delete(key));
  return account;
}

async function search(kind: AccountKind, nameOrId: string): Promise<Account | undefined> {
  const local = accountsIn(await readFile(`/etc/${kind}`, "utf8").catch(() => ""));
  const found = local.find(({ name, id }) => (NUMBER.test(nameOrId) ? String(id) : name) === nameOrId);
  if (found) return found;
  // Accounts from LDAP and the like are in no file.
  try {
    const { stdout } = await promisify(execFile)("getent", ["--", kind, nameOrId], { timeout: GETENT_TIMEOUT_MS });
    return accountsIn(stdout)[0];
  } catch (error) {
    const { code } = error as { code?: unknown };
    if (code === GETENT_NOT_FOUND || code === "ENOENT") return undefined;
    throw error;
  }
}

function accountsIn(text: string): Account[] {
  return text.split("\n").flatMap((line) => {
    const [name, , id = ""] = line.split(":");
    return name && NUMBER.test(id) ? [{ name, id: Number(id) }] : [];
  });
}
