// Hive's settings that the checks read. A server answers to Hive's spelling of a key, however its file spells it.
import { parseDuration } from "../../config/duration.ts";

export const KEYS = {
  transactionalListeners: "hive.metastore.transactional.event.listeners",
  plainListeners: "hive.metastore.event.listeners",
  excludedParameters: "hive.metastore.notification.parameters.exclude.patterns",
  notificationAuthorization: "hive.metastore.event.db.notification.api.auth",
  dmlEvents: "hive.metastore.dml.events",
  retention: "hive.metastore.event.db.listener.timetolive",
  replicationRetention: "hive.repl.event.db.listener.timetolive",
  changeManagement: "hive.repl.cm.enabled",
  changeRoot: "hive.repl.cmrootdir",
  changeRetention: "hive.repl.cm.retain",
  warehouse: "hive.metastore.warehouse.dir",
  externalWarehouse: "hive.metastore.warehouse.external.dir",
  uris: "hive.metastore.uris",
} as const;

export function isOn(value: string | undefined): boolean {
  return value?.trim().toLowerCase() === "true";
}

/** In milliseconds. Each key has its own unit for a bare number. */
export function parseHiveTime(value: string | undefined, bareUnit: "s" | "h" | "d"): number | undefined {
  const text = value?.trim().toLowerCase() ?? "";
  return parseDuration(/^\d+l?$/.test(text) ? text.replace("l", "") + bareUnit : text);
}
