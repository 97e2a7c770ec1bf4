import type { MetastoreReader } from "../catalog/metastore.ts";
import { readDirty } from "../control/status.ts";
import { isTableName, keyOf, nameFromKey, nameOf } from "../model/names.ts";
import type { PolicyState } from "../state/layout.ts";
import { readNotes } from "../state/notes.ts";
import type { Clock } from "../support/clock/clock.ts";
import { Cached, within } from "./cached.ts";
import { MOST_DIRTY_READ } from "./summary.ts";

const ROWS_PER_PAGE = 25;
const LONGEST_TEXT = 1_000;
const COMMENTS_WAIT_MS = 2_000;
const KEPT_UNUSED_MS = 60_000;

/** The most pressing first. A name takes the first that fits it. */
export const TABLE_STATES = ["failing", "drifted", "incomplete", "dirty", "skipped", "replicated"] as const;
export type TableState = (typeof TABLE_STATES)[number];

export interface TableQuery {
  /** Part of a name or of a reason, in any case. */
  text: string;
  state: TableState | null;
  /** From 1. One past the end gives the last. */
  page: number;
}

export interface TableRow {
  /** On the source. Without a dot, a database's. */
  name: string;
  state: TableState;
  reason: string | null;
  bytes: number | null;
  lastReplId: bigint | null;
  comment: string | null;
}

export interface TablePage {
  readAt: number;
  /** Of the names that match the text. */
  counts: Record<TableState, number>;
  total: number;
  page: number;
  pages: number;
  rows: TableRow[];
  /** False if the source did not give them in time. */
  hasComments: boolean;
  /** Dirty names that are left out, since there are too many to read. */
  unlisted: number;
}

interface Index {
  unlisted: number;
  readAt: number;
  names: Record<TableState, string[]>;
  reasons: Map<string, string>;
}

const byState = <Value>(valueFor: (state: TableState) => Value): Record<TableState, Value> =>
  Object.fromEntries(TABLE_STATES.map((state) => [state, valueFor(state)])) as Record<TableState, Value>;

function shortened(text: string | undefined): string | null {
  if (text === undefined) return null;
  return text.length > LONGEST_TEXT ? `${text.slice(0, LONGEST_TEXT)}…` : text;
}

async function readIndex(clock: Clock, stored: PolicyState): Promise<Index> {
  const dirtyCount = await stored.dirty.count();
  const unlisted = dirtyCount > MOST_DIRTY_READ ? dirtyCount : 0;
  const index: Index = { unlisted, readAt: clock.now(), names: byState(() => []), reasons: new Map() };
  const add = (state: TableState, notes: { name: string; reason: string; waiting?: string | null }[]): void => {
    for (const { name, reason, waiting } of notes) {
      const before = index.reasons.get(name);
      if (before === undefined) index.names[state].push(name);
      index.reasons.set(name, [before, reason, waiting].filter(Boolean).join(" "));
    }
  };
  const dirty = unlisted > 0 ? [] : await readDirty(stored);
  const notes = {
    failing: dirty.filter(({ failures }) => failures > 0),
    drifted: (await stored.verification.get())?.drift ?? [],
    incomplete: await readNotes(stored, "incomplete"),
    dirty: dirty.filter(({ failures }) => failures === 0),
    skipped: await readNotes(stored, "skipped"),
    replicated: [],
  };
  for (const state of TABLE_STATES) add(state, notes[state]);
  index.names.replicated = [...(await stored.holdings.all()).keys()].filter((name) => !index.reasons.has(name)).sort();
  return index;
}

async function readComments(source: MetastoreReader, keys: string[]): Promise<Map<string, string | undefined>> {
  const names = keys.map(nameFromKey).filter(isTableName);
  const comments = new Map<string, string | undefined>();
  // One call at a time, which leaves the other connections to the samples.
  for (const database of new Set(names.map((name) => name.database))) {
    const wanted = names.filter((name) => name.database === database).map(({ table }) => table);
    for (const table of await source.tables(database, wanted)) {
      comments.set(keyOf(nameOf(table)), table.parameters?.get("comment"));
    }
  }
  return comments;
}

/** Searches a policy's names. They are in memory only while someone looks. */
export class TableSearch {
  private readonly clock: Clock;
  private readonly source: MetastoreReader;
  private readonly stored: PolicyState;
  private readonly index: Cached<Index>;
  private askedAt = 0;

  constructor({ clock, source }: { clock: Clock; source: MetastoreReader }, stored: PolicyState) {
    this.clock = clock;
    this.source = source;
    this.stored = stored;
    this.index = new Cached(clock, () => readIndex(clock, stored));
  }

  async find(query: TableQuery): Promise<TablePage> {
    const { readAt, names, reasons, unlisted } = await this.recentIndex();
    const text = query.text.trim().toLowerCase();
    const matches = (name: string): boolean =>
      name.toLowerCase().includes(text) || (reasons.get(name)?.toLowerCase().includes(text) ?? false);
    const found = byState((state) => (text === "" ? names[state] : names[state].filter(matches)));
    const states: readonly TableState[] = query.state ? [query.state] : TABLE_STATES;
    const total = states.reduce((sum, state) => sum + found[state].length, 0);
    const pages = Math.max(1, Math.ceil(total / ROWS_PER_PAGE));
    const page = Math.min(query.page, pages);

    const shown = new Map<string, TableState>();
    let before = (page - 1) * ROWS_PER_PAGE;
    for (const state of states) {
      for (const name of found[state].slice(before, before + ROWS_PER_PAGE - shown.size)) shown.set(name, state);
      before = Math.max(0, before - found[state].length);
    }
    const { rows, hasComments } = await this.rowsOf(shown, reasons);
    const counts = byState((state) => found[state].length);
    return { readAt, counts, total, page, pages, rows, unlisted, hasComments };
  }

  /** Null if the policy has no such name now. */
  async rowOf(name: string): Promise<TableRow | null> {
    const { names, reasons } = await this.recentIndex();
    const state = TABLE_STATES.find((one) => names[one].includes(name));
    return (state && (await this.rowsOf(new Map([[name, state]]), reasons)).rows[0]) ?? null;
  }

  forgetIfUnused(): void {
    if (this.clock.elapsed() - this.askedAt > KEPT_UNUSED_MS) this.index.forget();
  }

  private recentIndex(): Promise<Index> {
    this.askedAt = this.clock.elapsed();
    return this.index.get({ keepMs: 1_000, keepTimesCost: 20, waitMs: 1_000 });
  }

  private async rowsOf(
    shown: Map<string, TableState>,
    reasons: Index["reasons"],
  ): Promise<Pick<TablePage, "rows" | "hasComments">> {
    const { clock, source, stored } = this;
    const comments = await within(clock, COMMENTS_WAIT_MS, readComments(source, [...shown.keys()])).catch(() => null);
    const rows = await Promise.all(
      [...shown].map(async ([name, state]): Promise<TableRow> => {
        // The index may be old or lack the dirty names, and a dirty table must not pass for a good one.
        const dirty = state === "replicated" ? await stored.dirty.get(name) : undefined;
        return {
          name,
          state: dirty ? (dirty.failures > 0 ? "failing" : "dirty") : state,
          reason: shortened(dirty?.reason ?? reasons.get(name)),
          bytes: (await stored.holdings.get(name)) ?? null,
          lastReplId: (await stored.lastReplId.get(name)) ?? null,
          comment: shortened(comments?.get(name)),
        };
      }),
    );
    return { rows, hasComments: Boolean(comments) };
  }
}
