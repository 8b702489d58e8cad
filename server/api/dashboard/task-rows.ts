/**
 * What the grid shows of each task. Opening hundreds of stores takes seconds, so a page waits only briefly
 * for them. The reading goes on behind it, and the page's next refresh shows more.
 */
import { setTimeout as sleep } from "node:timers/promises";
import type { Standing } from "../../contest/schemas.js";
import { messageOf } from "../../support/refusal.js";
import type { Budget } from "../../workers/budgets.js";
import type { TaskStore, Tasks, ValidatorParts } from "../context.js";
import { overviewOf } from "../operations/tasks.js";
import { readStoresCached } from "../progress.js";

const PATIENCE_MS = 80;
const TASKS_AT_ONCE = 20;
const REVIEWS_READ = 100;

export type GridEntry = Standing & { budget: Budget };

export interface TaskRow {
  name: string;
  state: Awaited<ReturnType<typeof overviewOf>>["state"] | "loading";
  summary: string;
  tested: number;
  in_review: number;
  /** Submissions whose review has a question for the owner. */
  waiting: string[];
  results: GridEntry[];
}

const EMPTY = { summary: "", tested: 0, in_review: 0, waiting: [], results: [] };

async function readTask(store: TaskStore) {
  store.reservations.expireDue();
  const { standings, unmeasured } = store.standings();
  const results = standings.map((row) => ({ ...row, budget: store.budgets.of(row.worker) }));
  const { items } = store.submissions.list({ status: "reviewing", limit: REVIEWS_READ });
  const waiting = items.filter((each) => each.waiting_for_owner).map((each) => each.submission_id);
  return { ...(await overviewOf(store)), waiting, results, unmeasured: unmeasured.length };
}

async function readAll(validator: ValidatorParts, rows: Map<string, TaskRow>): Promise<void> {
  const entries = validator.catalog.list();
  for (let at = 0; at < entries.length; at += TASKS_AT_ONCE) {
    const readings = await readStoresCached(validator, entries.slice(at, at + TASKS_AT_ONCE), readTask, {
      key: "dashboard",
      keeps: ({ results, unmeasured, in_review }) =>
        unmeasured + in_review === 0 && results.every(({ budget }) => budget.in_flight === 0),
    });
    for (const { name, ...reading } of readings) {
      const row =
        "error" in reading
          ? { ...EMPTY, state: "broken" as const, summary: messageOf(reading.error) }
          : reading.value;
      rows.set(name, { name, ...row });
    }
  }
}

const known = new WeakMap<Tasks, { rows: Map<string, TaskRow>; reading?: Promise<void> }>();

/** Until `isCurrent`, some rows are as they were last read, or still `loading`. */
export async function taskRows(validator: ValidatorParts): Promise<{ rows: TaskRow[]; isCurrent: boolean }> {
  validator.overall.settle();
  const grid = known.get(validator.tasks) ?? { rows: new Map<string, TaskRow>() };
  known.set(validator.tasks, grid);
  grid.reading ??= readAll(validator, grid.rows).finally(() => (grid.reading = undefined));
  await Promise.race([grid.reading, sleep(PATIENCE_MS)]);
  return {
    rows: validator.catalog
      .list()
      .map(({ name }) => grid.rows.get(name) ?? { ...EMPTY, name, state: "loading" }),
    isCurrent: !grid.reading,
  };
}
