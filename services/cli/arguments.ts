import type { Command } from "commander";
import type { Config, Policy } from "../../libs/config/config.ts";
import { parseDuration } from "../../libs/config/duration.ts";
import { loadConfig } from "../../libs/config/load-config.ts";
import { databaseName, type Name } from "../../libs/model/names.ts";
import type { TableName } from "../../libs/model/objects.ts";
import { inScope } from "../../libs/model/scope.ts";
import { UsageError } from "../../libs/support/errors/errors.ts";
import { createLog, type Log, type LogLevel } from "../../libs/support/log.ts";

const CLOCKS_DIFFER_MS = 60_000;

/** The options that every command takes. */
export function settingsOf(command: Command, defaultLevel: LogLevel = "error"): { config: Config; log: Log } {
  const { config, logLevel } = command.optsWithGlobals<{ config?: string; logLevel?: LogLevel }>();
  return { config: loadConfig(config, process.env), log: createLog(logLevel ?? defaultLevel) };
}

/** The named policy, or else all. */
export function policiesNamed({ policies }: Config, name: string | undefined): Policy[] {
  const found = policies.filter((policy) => name === undefined || policy.name === name);
  if (found.length > 0) return found;
  throw new UsageError(
    `There is no policy "${name}".`,
    `The config has: ${policies.map((one) => one.name).join(", ")}.`,
  );
}

export function onePolicy(policies: Policy[]): Policy {
  const [policy, other] = policies;
  if (policy && !other) return policy;
  throw new UsageError(
    "Several policies could be meant.",
    `Name one of: ${policies.map(({ name }) => name).join(", ")}.`,
  );
}

export function policiesCovering(policies: Policy[], name: TableName | undefined): Policy[] {
  const found = policies.filter((policy) => name === undefined || inScope(policy, name));
  if (found.length > 0) return found;
  throw new UsageError(
    `${name?.database}.${name?.table} is outside ${policies.length === 1 ? `the policy ${policies[0]?.name}` : "every policy"}.`,
    "Give the table's name on the source, and check `databases`, `include` and `exclude`.",
  );
}

export function parseTableName(text: string): TableName {
  const [, database, table] = /^([^.]+)\.(.+)$/s.exec(text.toLowerCase()) ?? [];
  if (database && table) return { database, table };
  throw new UsageError(`"${text}" does not name a table.`, "Write it as DATABASE.TABLE.");
}

export function parseName(text: string): Name {
  return text.includes(".") || text === "" ? parseTableName(text) : databaseName(text.toLowerCase());
}

/** For a name in the history, which the policy may no longer cover. */
export function policyFor(policies: Policy[], name: Name): Policy {
  const covering = policies.filter((policy) => inScope(policy, databaseName(name.database)));
  const [policy, other] = covering.length > 0 ? covering : policies;
  if (policy && !other) return policy;
  const names = (covering.length > 0 ? covering : policies).map((one) => one.name).join(", ");
  throw new UsageError("Several policies could be meant.", `Give --policy one of: ${names}.`);
}

const INSTANT = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?))?\s*(Z|[+-]\d\d:?\d\d)?$/i;

/** A time in ISO 8601, or a duration for so long ago. */
export function parseTime(option: string, text: string, now: number): number {
  const ago = parseDuration(text.trim());
  if (ago !== undefined) return now - ago;
  const [, date, clock = "00:00", zone] = INSTANT.exec(text.trim()) ?? [];
  // Date.parse takes the 30th of February for a day in March.
  const isDate = date !== undefined && new Date(Date.parse(date) || 0).toISOString().startsWith(date);
  const time = isDate ? Date.parse(`${date}T${clock}${zone?.toUpperCase() ?? "Z"}`) : Number.NaN;
  if (Number.isNaN(time))
    throw new UsageError(`${option}: "${text}" is not a time.`, "Write 2026-03-01T14:30:00Z, or 2h for so long ago.");
  if (zone === undefined) {
    throw new UsageError(
      `${option}: "${text}" does not say which time zone it is in.`,
      `Write ${date}T${clock}Z for UTC, or add an offset such as +01:00.`,
    );
  }
  if (time <= now + CLOCKS_DIFFER_MS) return time;
  throw new UsageError(
    `${option}: ${new Date(time).toISOString()} is in the future.`,
    "Check the date and the time zone.",
  );
}

export function parseTimeout(text: string): number {
  const milliseconds = parseDuration(text);
  if (milliseconds) return milliseconds;
  throw new UsageError(`"${text}" is not a time limit.`, "Give --timeout a number and a unit, such as 60s or 5m.");
}

export function idParser(what: string, where: string): (text: string) => bigint {
  return (text) => {
    if (/^\d{1,18}$/.test(text)) return BigInt(text);
    throw new UsageError(`"${text}" is not ${what}.`, `Give the source's number for it, ${where}.`);
  };
}
