/** The one record of every run, in `runs.db`. Resume, replay, branches, traces and receipts all read it. */

import { existsSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync, gzipSync } from "node:zlib";
import { type Db, openDatabase } from "../support/database.js";
import { sha256 } from "../support/digest.js";
import { type ListPage, type PageRequest, pageRows } from "../support/paging.js";
import { makePrivateFolder } from "../support/paths.js";
import { Refusal } from "../support/refusal.js";
import { type Library, libraryFromSnapshot } from "./library.js";
import {
  type Run,
  type RunStatus,
  type RunSummary,
  type Step,
  type Stop,
  totalUsage,
  type Usage,
} from "./records.js";

export const JOURNAL_FILE = "runs.db";

export interface RunFilter {
  loop?: string;
  status?: RunStatus;
  origin?: Run["origin"];
  subject?: string;
}

export interface Journal {
  db: Db;
  find(id: string): Run | undefined;
  /** Refuses an unknown id. */
  get(id: string): Run;
  /** Newest first. */
  list(request: PageRequest & RunFilter): ListPage<RunSummary>;
  /** In the order in which they started: all, or those of one role. */
  steps(id: string, role?: string): Step[];
  /** What a step's processes printed, as JSON lines. */
  transcript(id: string, step: string): string;
  /** Oldest first, answered or not. */
  stops(id: string): Stop[];
  snapshot(sha256: string): string;
  /** The loops and roles as they were when the run started. */
  library(run: Run): Library;

  saveSnapshot(text: string): string;
  saveRun(run: Run): void;
  renameRun(id: string, newId: string): void;
  saveStep(id: string, step: Step): void;
  addTranscript(id: string, step: string, lines: string): void;
  /** A step has one open question at most, so this withdraws any other. */
  saveStop(stop: Stop): void;
  /** One commit, on disk when this returns. */
  durably<Result>(change: () => Result): Result;
  /** One commit that a power cut may undo. For progress, and for work that is free to redo. */
  withoutSync<Result>(change: () => Result): Result;
  close(): void;
}

interface RunRow {
  seq: number;
  id: string;
  summary: string;
  detail: string;
}

/** For readers: a folder with no runs gives an empty journal, and is left as it was. */
export const readJournal = (stateDir: string): Journal =>
  existsSync(join(stateDir, JOURNAL_FILE))
    ? openJournal(stateDir)
    : journalOn(openDatabase(":memory:", "runs"));

export function openJournal(stateDir: string): Journal {
  makePrivateFolder(stateDir);
  return journalOn(openDatabase(join(stateDir, JOURNAL_FILE), "runs"));
}

function journalOn(db: Db): Journal {
  const column = <Value>(sql: string) => db.prepare<unknown[], Value>(sql).pluck();
  const selectRun = db.prepare<[string], RunRow>("SELECT * FROM runs WHERE id = ?");
  const selectSteps = column<string>(
    "SELECT record FROM steps WHERE run = @id AND (@role IS NULL OR role = @role)",
  );
  const selectTranscript = column<Buffer>(
    "SELECT lines FROM transcripts WHERE run = ? AND step = ? ORDER BY seq",
  );
  const selectStops = db.prepare<[string], Omit<Stop, "answer"> & { answer: string | null }>(
    "SELECT * FROM stops WHERE run = ? ORDER BY rowid",
  );
  const selectSnapshot = column<string>("SELECT text FROM snapshots WHERE sha256 = ?");
  const insertSnapshot = db.prepare("INSERT OR IGNORE INTO snapshots VALUES (?, ?)");
  const upsertRun = db.prepare(`
    INSERT INTO runs (id, loop, status, origin, subject, summary, detail) VALUES (?, ?, ?, ?, ?, ?, ?)
    ON CONFLICT (id) DO UPDATE SET status = excluded.status, summary = excluded.summary, detail = excluded.detail`);
  const updateId = db.prepare("UPDATE runs SET id = ? WHERE id = ?");
  const upsertStep = db.prepare("INSERT OR REPLACE INTO steps VALUES (?, ?, ?, ?)");
  const insertTranscript = db.prepare("INSERT INTO transcripts (run, step, lines) VALUES (?, ?, ?)");
  const deleteOpenStop = db.prepare("DELETE FROM stops WHERE run = ? AND step = ? AND answer IS NULL");
  const insertStop = db.prepare(
    "INSERT INTO stops VALUES (@run, @step, @digest, @question, @document, @asked_at, @answer)",
  );
  const transaction = db.transaction((change: () => unknown) => change());
  const durably = <Result>(change: () => Result): Result => transaction.immediate(change) as Result;
  const summaryOf = (row: Omit<RunRow, "detail">): RunSummary => ({ id: row.id, ...JSON.parse(row.summary) });

  function find(id: string): Run | undefined {
    const row = selectRun.get(id);
    return row && { ...summaryOf(row), ...JSON.parse(row.detail) };
  }

  return {
    db,
    find,
    get(id) {
      const run = find(id);
      if (!run)
        throw new Refusal("not_found", `There is no run ${id}.`, "See the ids with `holdout run list`.");
      return run;
    },
    list({ cursor = Number.MAX_SAFE_INTEGER, limit, loop, status, origin, subject }) {
      const filters = Object.entries({ loop, status, origin, subject }).filter(
        ([, value]) => value !== undefined,
      );
      const where = filters.map(([name]) => `AND ${name} = @${name}`).join(" ");
      const rows = db
        .prepare<object, RunRow>(
          `SELECT seq, id, summary FROM runs WHERE seq < @cursor ${where} ORDER BY seq DESC LIMIT @limit + 1`,
        )
        .all({ cursor, limit, loop, status, origin, subject });
      const page = pageRows(rows, limit, (row) => row.seq);
      return { ...page, items: page.items.map(summaryOf) };
    },
    steps: (id, role) =>
      selectSteps
        .all({ id, role: role ?? null })
        .map((record) => JSON.parse(record) as Step)
        .sort((a, b) => a.started_tick - b.started_tick),
    transcript: (id, step) => gunzipAll(selectTranscript.all(id, step)),
    stops: (id) => selectStops.all(id).map((row) => ({ ...row, answer: JSON.parse(row.answer ?? "null") })),
    snapshot: (digest) => selectSnapshot.get(digest) as string,
    library: (run) => libraryFromSnapshot(selectSnapshot.get(run.library_sha256) as string),

    saveSnapshot(text) {
      const digest = sha256(text);
      insertSnapshot.run(digest, text);
      return digest;
    },
    saveRun({ id, args, params, output, library_sha256, task_sha256, max_cost_usd, timeout_ms, ...summary }) {
      const detail = { args, params, output, library_sha256, task_sha256, max_cost_usd, timeout_ms };
      const { loop, status, origin, subject } = summary;
      upsertRun.run(id, loop, status, origin, subject, JSON.stringify(summary), JSON.stringify(detail));
    },
    renameRun: (id, newId) => void updateId.run(newId, id),
    saveStep: (id, step) => void upsertStep.run(id, step.key, step.role, JSON.stringify(step)),
    addTranscript: (id, step, lines) => void insertTranscript.run(id, step, gzipSync(lines, { level: 1 })),
    saveStop(stop) {
      deleteOpenStop.run(stop.run, stop.step);
      insertStop.run({ ...stop, answer: stop.answer && JSON.stringify(stop.answer) });
    },
    durably,
    withoutSync(change) {
      db.pragma("synchronous = NORMAL");
      try {
        return durably(change);
      } finally {
        db.pragma("synchronous = FULL");
      }
    },
    close: () => void db.close(),
  };
}

const gunzipAll = (parts: Buffer[]): string => parts.map((part) => gunzipSync(part).toString()).join("");

/** What each role of a run cost. Steps that a branch inherited cost it nothing. */
export function usageByRole(steps: readonly Step[]): Record<string, Usage> {
  const own = steps.filter((step) => !step.inherited);
  const usageOf = (role: string): Usage =>
    totalUsage(own.filter((step) => step.role === role).map((step) => step.usage));
  return Object.fromEntries([...new Set(own.map((step) => step.role))].map((role) => [role, usageOf(role)]));
}

/** One run's part of the journal, held by its driver. Each change is written to disk before it is made in memory. */
export interface RunLedger {
  run(): Run;
  step(key: string): Step | undefined;
  steps(): Step[];
  nextTick(): number;
  /** Saves a step, with a transcript to add to it. Anything that was paid for is synced. */
  save(step: Step, transcript?: string): void;
}

export function openLedger(journal: Journal, opened: Run): RunLedger {
  const byKey = new Map(journal.steps(opened.id).map((step) => [step.key, step]));
  const steps = (): Step[] => [...byKey.values()];
  let run = opened;
  let tick = steps().reduce((last, step) => Math.max(last, step.ended_tick ?? step.started_tick), 0);

  function save(step: Step, transcript?: string): void {
    const paid = transcript !== undefined;
    const others = paid ? steps().filter((other) => other.key !== step.key && !other.inherited) : [];
    const next = paid ? { ...run, usage: totalUsage([...others, step].map((each) => each.usage)) } : run;
    const commit = paid || step.ended_tick !== null ? "durably" : "withoutSync";
    journal[commit](() => {
      journal.saveStep(run.id, step);
      if (!paid) return;
      journal.addTranscript(run.id, step.key, transcript);
      journal.saveRun(next);
    });
    byKey.set(step.key, step);
    run = next;
  }

  return { run: () => run, step: (key) => byKey.get(key), steps, nextTick: () => ++tick, save };
}
