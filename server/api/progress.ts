/** How far a worker has got with each task, from the tasks' stores alone. */
import { setImmediate } from "node:timers/promises";
import { createPause } from "../review/pause.js";
import { type Budget, isClosed } from "../workers/budgets.js";
import type { IsFinished } from "../workers/task-order.js";
import type { TaskStore, ValidatorParts } from "./context.js";

export interface TaskProgress {
  budget: Budget;
  /** Whether one of its submissions passed every test. */
  solved: boolean;
}

export function progressOf({ budgets, submissions, reservations }: TaskStore, worker: string): TaskProgress {
  reservations.expireDue();
  return { budget: budgets.of(worker), solved: submissions.hasSolved(worker) };
}

/** A broken task is not finished: it may be mended, and can be given up meanwhile. */
export const isFinishedBy =
  ({ tasks }: ValidatorParts, worker: string): IsFinished =>
  (task) =>
    tasks
      .withStore(task, (store) => progressOf(store, worker))
      .then(
        ({ budget, solved }) => isClosed(budget) || (solved && budget.in_flight === 0),
        () => false,
      );

export const TASK_STATES = ["open", "paused", "blocked", "broken"] as const;

/** As last recorded. A task is verified only when it is about to take work. */
export const blockedReason = ({ project }: TaskStore): string | null | undefined =>
  project.db.prepare<[], string | null>("SELECT blocked_reason FROM benchmark").pluck().get();

/** Refuses if the task's frozen terms were edited. */
export function stateOf(store: TaskStore): (typeof TASK_STATES)[number] {
  const { project, audit } = store;
  if (blockedReason(store)) return "blocked";
  project.requireSameTerms();
  return createPause({ db: project.db, audit }).isPaused() ? "paused" : "open";
}

export type TaskReading<Value> = { name: string } & (
  | { value: Value }
  | { value?: undefined; error: unknown }
);

/** Reads these tasks' stores one after another, letting other calls in between. A broken task gives its error. */
export async function readStores<Value>(
  { tasks }: Pick<ValidatorParts, "tasks">,
  entries: readonly { name: string }[],
  read: (store: TaskStore) => Value | Promise<Value>,
): Promise<TaskReading<Value>[]> {
  const readings: TaskReading<Value>[] = [];
  for (const { name } of entries) {
    if (readings.length > 0) await setImmediate();
    readings.push(
      await tasks.withStore(name, read).then(
        (value) => ({ name, value }),
        (error: unknown) => ({ name, error }),
      ),
    );
  }
  return readings;
}
