import type { SiteSettings } from "./site-file.ts";

/** Keys whose two spellings differ by more than `hive.`, each as [the metastore's own, Hive's]. */
const IRREGULAR: [string, string][] = [
  ["metastore.thrift.uris", "hive.metastore.uris"],
  ["metastore.thrift.uri.selection", "hive.metastore.uri.selection"],
  ["metastore.thrift.port", "hive.metastore.port"],
  ["metastore.repl.cm.enabled", "hive.repl.cm.enabled"],
  ["metastore.repl.cm.retain", "hive.repl.cm.retain"],
  ["metastore.repl.cmrootdir", "hive.repl.cmrootdir"],
  ["metastore.metastore.event.db.notification.api.auth", "hive.metastore.event.db.notification.api.auth"],
];

/** Both spellings of a key, given either. The metastore's own comes first, since it wins where both are set. */
export function metastoreSpellings(key: string): string[] {
  const irregular = IRREGULAR.find((pair) => pair.includes(key));
  if (irregular) return [...irregular];
  const own = key.replace(/^hive\.(?=metastore\.)/, "");
  return own.startsWith("metastore.") ? [own, `hive.${own}`] : [key];
}

export function metastoreSetting(site: Pick<SiteSettings, "get">, key: string): string | undefined {
  for (const spelling of metastoreSpellings(key)) {
    const value = site.get(spelling);
    if (value !== undefined) return value;
  }
  return undefined;
}
