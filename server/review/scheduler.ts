/**
 * Which review starts next, across all of a validator's tasks. Each task's queue offers what waits there,
 * and the offer stands while the task is closed, so a task is opened only when its turn comes.
 *
 * Each worker has one review under way at a time, and reviews of different workers share the cores test
 * by test (`measure/cores.ts`). Where the owner limits the number of reviews, workers take turns at
 * starting one. Dry runs are counted apart, and never wait for another worker's review.
 *
 * A worker's dry run and its review never run together, whatever their tasks. The one that sees hidden inputs
 * could signal them by its load on the cores, even to a dry run on a public runner, which is graded here.
 */
import type { Logger } from "pino";
import type { Audit } from "../audit/audit.js";
import type { Db } from "../support/database.js";
import { createPause, type Pause } from "./pause.js";

export interface WaitingReview {
  task: string;
  id: string;
  worker: string;
  dry_run: 0 | 1;
  resumed: 0 | 1;
  uploaded_at: string;
}

/** It must not throw, and must renew its task's offer before it ends. */
type RunReview = (waiting: WaitingReview, signal: AbortSignal) => Promise<void>;

export interface Scheduler extends Pause {
  /** Replaces what the task offered before. */
  offer(task: string, waiting: WaitingReview[]): void;
  /** Starts reviews until `signal` aborts. Those under way are then stopped, to go on at the next start. */
  run(review: RunReview, signal: AbortSignal): Promise<void>;
  /** Stops a review, if it is under way, and waits for its end. */
  stop(task: string, id: string, reason: unknown): Promise<void>;
  /** For whatever else gives a deliverable hidden inputs. It counts as a review until the returned function is called. */
  countAsReview: () => () => void;
  isReviewing(): boolean;
}

interface Dependencies {
  /** The validator's. */
  db: Db;
  audit: Audit;
  log: Logger;
  concurrency: number | null;
}

export const RETRY_MS = 1000;
/** By default. Each may hold an install, which takes memory and disk but no slot at the cores. */
const MAX_AT_ONCE = 16;

const keyOf = ({ task, id }: Pick<WaitingReview, "task" | "id">): string => `${task}/${id}`;
const turnKey = ({ worker, dry_run }: WaitingReview): string => `${dry_run}:${worker}`;

export function createScheduler({ db, audit, log, concurrency }: Dependencies): Scheduler {
  const pause = createPause({ db, audit });
  const offers = new Map<string, WaitingReview[]>();
  const running = new Map<string, WaitingReview & { stop: AbortController; done: Promise<void> }>();
  const lastTurn = new Map<string, number>();
  let turns = 0;
  let otherWork = 0;
  let retry: NodeJS.Timeout | undefined;
  let active: { review: RunReview; signal: AbortSignal } | undefined;

  const lastTurnOf = (waiting: WaitingReview): number => lastTurn.get(turnKey(waiting)) ?? 0;

  function next(dryRun: 0 | 1): WaitingReview | undefined {
    const others = [...running.values()].filter(({ dry_run }) => dry_run !== dryRun);
    if (running.size - others.length >= (concurrency ?? MAX_AT_ONCE)) return undefined;
    const busy = new Set((concurrency ? others : [...running.values()]).map(({ worker }) => worker));
    return [...offers.values()]
      .flat()
      .filter((one) => one.dry_run === dryRun && !busy.has(one.worker) && !running.has(keyOf(one)))
      .sort(
        (a, b) =>
          b.resumed - a.resumed ||
          lastTurnOf(a) - lastTurnOf(b) ||
          Date.parse(a.uploaded_at) - Date.parse(b.uploaded_at),
      )[0];
  }

  function start(waiting: WaitingReview, review: RunReview): void {
    lastTurn.set(turnKey(waiting), ++turns);
    const stop = new AbortController();
    const done = review(waiting, stop.signal).finally(() => {
      running.delete(keyOf(waiting));
      fillSlots();
    });
    running.set(keyOf(waiting), { ...waiting, stop, done });
  }

  function fillSlots(): void {
    clearTimeout(retry);
    try {
      if (!active || active.signal.aborted || offers.size === 0 || pause.isPaused()) return;
      for (let one = next(0) ?? next(1); one; one = next(0) ?? next(1)) start(one, active.review);
    } catch (error) {
      log.error({ err: error }, "no review could be started");
      retry = setTimeout(fillSlots, RETRY_MS).unref();
    }
  }

  return {
    ...pause,
    offer(task, waiting) {
      if (waiting.length === 0) return void offers.delete(task);
      offers.set(task, waiting);
      fillSlots();
    },
    async run(review, signal) {
      active = { review, signal };
      while (!signal.aborted) {
        fillSlots();
        await audit.nextAppend(signal);
      }
      for (const { stop } of running.values()) stop.abort();
      await Promise.all([...running.values()].map(({ done }) => done));
    },
    async stop(task, id, reason) {
      const review = running.get(keyOf({ task, id }));
      review?.stop.abort(reason);
      await review?.done;
    },
    countAsReview() {
      otherWork++;
      return () => {
        otherWork--;
      };
    },
    isReviewing: () => running.size + otherWork > 0,
  };
}
