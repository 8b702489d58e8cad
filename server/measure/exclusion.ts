/** Lets jobs run together, or one run alone. They start in the order in which they asked, unless one long job would stall all. */
import { setTimeout as sleep } from "node:timers/promises";
import { SECOND_MS } from "../support/clock.js";

type Run = <Result>(work: () => Promise<Result>, signal?: AbortSignal) => Promise<Result>;

export interface Exclusion {
  /** Runs `work` beside others, but never beside one that must run alone. */
  together: Run;
  /** Runs `work` once everything else has ended, and starts nothing until it has. */
  alone: Run;
  /**
   * Like `together`, for long work that can start over, such as an install. If it keeps a job that must run alone
   * waiting for a whole turn, it is stopped for as long. Each turn is longer than the last, so it ends too.
   */
  givingWay: <Result>(
    work: (signal: AbortSignal) => Promise<Result>,
    signal?: AbortSignal,
  ) => Promise<Result>;
}

const FIRST_TURN_MS = 15 * SECOND_MS;
const TURN_GROWTH = 4;

interface Job {
  needsAll: boolean;
  start?: () => void;
  /** For one that must run alone: the jobs that have kept it waiting for a whole turn. */
  overdue?: Job[];
  timer?: NodeJS.Timeout;
}

export function createExclusion(firstTurnMs = FIRST_TURN_MS): Exclusion {
  const [waiting, running] = [new Set<Job>(), new Set<Job>()];
  /** Each starts the turn of a running job that gives way. */
  const turnStarters = new Set<() => void>();
  let isTaken = false;

  /** While it waits for a long job, such as a suite that hangs, it would be of no use to hold later ones back. */
  function holdsOthersBack(job: Job): boolean {
    for (const startTurn of turnStarters) startTurn();
    if (job.overdue?.some((other) => running.has(other))) return false;
    job.timer ??= setTimeout(() => {
      Object.assign(job, { overdue: [...running], timer: undefined });
      admit();
    }, firstTurnMs);
    return true;
  }

  function admit(): void {
    for (const job of waiting) {
      if (isTaken) return;
      if (!job.needsAll || running.size === 0) job.start?.();
      else if (holdsOthersBack(job)) return;
    }
  }

  const enter = (job: Job, signal?: AbortSignal): Promise<void> =>
    new Promise((resolve, reject) => {
      signal?.throwIfAborted();
      function leave(): void {
        signal?.removeEventListener("abort", abort);
        clearTimeout(job.timer);
        waiting.delete(job);
      }
      function abort(): void {
        leave();
        reject(signal?.reason);
        admit();
      }
      job.start = () => {
        leave();
        running.add(job);
        isTaken = job.needsAll;
        resolve();
      };
      signal?.addEventListener("abort", abort);
      waiting.add(job);
      admit();
    });

  const run =
    (needsAll: boolean): Run =>
    async (work, signal) => {
      const job: Job = { needsAll };
      if (needsAll || isTaken || waiting.size > 0) await enter(job, signal);
      else running.add(job);
      try {
        return await work();
      } finally {
        running.delete(job);
        isTaken = false;
        admit();
      }
    };

  const together = run(false);

  const givingWay: Exclusion["givingWay"] = async (work, signal) => {
    for (let turnMs = firstTurnMs; ; turnMs *= TURN_GROWTH) {
      const turn = new AbortController();
      let timer: NodeJS.Timeout | undefined;
      const startTurn = (): void => void (timer ??= setTimeout(() => turn.abort(), turnMs));
      try {
        return await together(() => {
          turnStarters.add(startTurn);
          admit();
          return work(AbortSignal.any(signal ? [signal, turn.signal] : [turn.signal]));
        }, signal);
      } catch (error) {
        if (!turn.signal.aborted) throw error;
      } finally {
        clearTimeout(timer);
        turnStarters.delete(startTurn);
      }
      await sleep(turnMs, undefined, { signal }).catch(() => signal?.throwIfAborted());
    }
  };

  return { together, alone: run(true), givingWay };
}
