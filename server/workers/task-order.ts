/**
 * Which tasks a worker may use, and in what order.
 *
 * A later task may hold an earlier one's answers, as a later commit holds an earlier fix. So a worker
 * enters a task only once it has finished with all that come before it, and entering closes those to it
 * for good. That is one row, written before anything of the task is given. It also closes an earlier
 * task that is added, or opened to the worker, afterwards.
 */
import type { Audit } from "../audit/audit.js";
import { type Db, transactional } from "../support/database.js";
import { Refusal } from "../support/refusal.js";
import type { Catalog, CatalogEntry } from "../task/catalog.js";
import type { Caller, Workers } from "./workers.js";

/** Whether the worker has solved the task or spent its budget there, with nothing in flight. */
export type IsFinished = (task: string) => Promise<boolean>;

export interface TaskOrder {
  mayUse(caller: Caller, task: string): boolean;
  /** The tasks that the caller may use, now or later. None is listed before one that it comes after. */
  tasksOf(caller: Caller): readonly CatalogEntry[];
  /** The first earlier tasks, `limit` at most, that the worker must still finish before it gets this one. */
  unfinishedBefore(worker: string, task: string, isFinished: IsFinished, limit: number): Promise<string[]>;
  /**
   * Call it before a worker is given anything of a task. Refuses while an earlier one is unfinished.
   * Entering a commit is recorded even if nothing comes before it yet, since older commits may be added.
   */
  enter(worker: string, task: { name: string; isCommit: boolean }, isFinished: IsFinished): Promise<void>;
  giveUp(worker: string, task: string): void;
  /** Whether the worker has given the task up, or has entered a later one. */
  isClosed(worker: string, task: string): boolean;
}

interface Dependencies {
  db: Db;
  audit: Audit;
  workers: Workers;
  catalog: Catalog;
}

const NAMED_IN_REFUSAL = 10;

export const taskClosed = (task: string): Refusal =>
  new Refusal(
    "task_closed",
    `The task ${task} is closed to you: you gave it up, or went on to a task that comes after it.`,
    "Call `task` with no name for the tasks that are still open.",
  );

const taskLocked = (task: string, unfinished: string[]): Refusal =>
  new Refusal(
    "task_locked",
    `The task ${task} opens once you have finished with those before it. Next: ${unfinished.join(", ")}.`,
    `Pass all of a task's tests, spend its budget, or give it up for good: call \`submit\` with ${JSON.stringify({ task: unfinished[0], give_up: true })}, or run \`holdout give-up\`. Wait for its reviews to end, too.`,
    { waits_for: unfinished },
  );

export function createTaskOrder({ db, audit, workers, catalog }: Dependencies): TaskOrder {
  const selectEnteredLater = db
    .prepare<[string], string>(
      `SELECT name FROM tasks WHERE after != '[]'
       AND EXISTS (SELECT 1 FROM task_marks WHERE worker = ? AND mark = 'entered' AND task = name)`,
    )
    .pluck();
  const selectMark = db.prepare("SELECT 1 FROM task_marks WHERE worker = ? AND mark = ? AND task = ?");
  const insert = db.prepare("INSERT OR IGNORE INTO task_marks (worker, mark, task) VALUES (?, ?, ?)");
  const mark = transactional(db, (worker: string, what: "entered" | "gave_up", task: string): void => {
    if (insert.run(worker, what, task).changes)
      audit.append({ type: `task.${what}`, actor: worker, subject: task });
  });

  function allowedTo({ kind, name, onlyTask }: Caller): (task: string) => boolean {
    const limit = kind === "worker" ? workers.tasksOf(name) : null;
    const allowed = limit && new Set(limit);
    return (task) => (allowed?.has(task) ?? true) && (onlyTask ?? task) === task;
  }

  function tasksOf(caller: Caller): CatalogEntry[] {
    const isAllowed = allowedTo(caller);
    return catalog
      .list()
      .filter(({ name }) => isAllowed(name))
      .sort((a, b) => earliestFirst(a.name, b.name));
  }

  /** A task has more tasks before it than any of those has. */
  const earliestFirst = (a: string, b: string): number => catalog.earlier(a).size - catalog.earlier(b).size;

  function closedTo(worker: string): (task: string) => boolean {
    const passed: ReadonlySet<string>[] = [];
    for (const name of selectEnteredLater.all(worker).sort(earliestFirst).reverse())
      if (!passed.some((known) => known.has(name))) passed.push(catalog.earlier(name));
    return (task) =>
      passed.some((earlier) => earlier.has(task)) || selectMark.get(worker, "gave_up", task) !== undefined;
  }

  const unfinishedBefore: TaskOrder["unfinishedBefore"] = async (worker, task, isFinished, limit) => {
    const earlier = catalog.earlier(task);
    if (earlier.size === 0 || selectMark.get(worker, "entered", task)) return [];
    const isClosed = closedTo(worker);
    const candidates = tasksOf({ kind: "worker", name: worker })
      .map(({ name }) => name)
      .filter((name) => earlier.has(name) && name !== task);
    const unfinished: string[] = [];
    for (const name of candidates) {
      if (unfinished.length === limit) break;
      if (!isClosed(name) && !(await isFinished(name))) unfinished.push(name);
    }
    return unfinished;
  };

  return {
    mayUse: (caller, task) => allowedTo(caller)(task),
    tasksOf,
    unfinishedBefore,
    async enter(worker, { name: task, isCommit }, isFinished) {
      if ((!isCommit && catalog.earlier(task).size === 0) || selectMark.get(worker, "entered", task)) return;
      const unfinished = await unfinishedBefore(worker, task, isFinished, NAMED_IN_REFUSAL);
      if (unfinished.length > 0) throw taskLocked(task, unfinished);
      mark(worker, "entered", task);
    },
    giveUp: (worker, task) => mark(worker, "gave_up", task),
    isClosed: (worker, task) => closedTo(worker)(task),
  };
}
