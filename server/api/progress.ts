/** How far a worker has got with each task, from the tasks' stores alone. */
import { setImmediate } from "node:timers/promises";
import { createPause } from "../review/pause.js";
import { MINUTE_MS } from "../support/clock.js";
import { type Budget, isClosed } from "../workers/budgets.js";
import type { IsFinished } from "../workers/task-order.js";
import type { TaskStore, Tasks, ValidatorParts } from "./context.js";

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

/** How late a change that no audit log sees may show, such as an edit of a task's text. */
const REMEMBER_MS = 5 * MINUTE_MS;
const remembered = new WeakMap<Tasks, Map<string, { stamp: string; until: number; reading: unknown }>>();

/**
 * `readStores` for what is asked often: a task is opened again only once it, or the validator, has changed.
 * `key` names the question, and `keeps` is false for an answer that time alone can change.
 */
export async function readStoresCached<Value>(
  validator: Pick<ValidatorParts, "tasks" | "home" | "clock">,
  entries: readonly { name: string }[],
  read: (store: TaskStore) => Value | Promise<Value>,
  { key, keeps }: { key: string; keeps: (value: Value) => boolean },
): Promise<TaskReading<Value>[]> {
  const { tasks, home, clock } = validator;
  const cache = remembered.get(tasks) ?? new Map();
  remembered.set(tasks, cache);
  const stampOf = (name: string): string => `${home.audit.end()} ${tasks.lastEvent(name)}`;
  const slotOf = (name: string): string => `${key}/${name}`;

  const known = new Map<string, TaskReading<Value>>();
  for (const { name } of entries) {
    const kept = cache.get(slotOf(name));
    if (home.collection && kept?.stamp === stampOf(name) && kept.until > clock())
      known.set(name, kept.reading);
  }
  const fresh = await readStores(
    validator,
    entries.filter(({ name }) => !known.has(name)),
    async (store) => {
      const name = store.taskName;
      const stamp = stampOf(name); // before the reading, so that a change during it is not missed
      const value = await read(store);
      if (keeps(value))
        cache.set(slotOf(name), { stamp, until: clock() + REMEMBER_MS, reading: { name, value } });
      return value;
    },
  );
  for (const reading of fresh) known.set(reading.name, reading);
  return entries.map(({ name }) => known.get(name) as TaskReading<Value>);
}

/** Whether a budget stays as it is until something is done. */
export const isSettled = ({ in_flight, refills_daily }: Budget): boolean => in_flight === 0 && !refills_daily;
