/** Lets jobs run together, or one run alone. They start in the order in which they asked. */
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

export function createExclusion(firstTurnMs = FIRST_TURN_MS): Exclusion {
  const waiting = new Set<{ needsAll: boolean; start: () => void }>();
  /** Each starts the turn of a running job that gives way. */
  const turnStarters = new Set<() => void>();
  let running = 0;
  let isTaken = false;

  function admit(): void {
    for (const job of waiting) {
      if (job.needsAll) for (const startTurn of turnStarters) startTurn();
      if (isTaken || (job.needsAll && running > 0)) return;
      waiting.delete(job);
      running++;
      isTaken = job.needsAll;
      job.start();
    }
  }

  const enter = (needsAll: boolean, signal?: AbortSignal): Promise<void> =>
    new Promise((resolve, reject) => {
      signal?.throwIfAborted();
      function start(): void {
        signal?.removeEventListener("abort", abort);
        resolve();
      }
      function abort(): void {
        waiting.delete(job);
        reject(signal?.reason);
        admit();
      }
      const job = { needsAll, start };
      signal?.addEventListener("abort", abort);
      waiting.add(job);
      admit();
    });

  const run =
    (needsAll: boolean): Run =>
    async (work, signal) => {
      if (needsAll || isTaken || waiting.size > 0) await enter(needsAll, signal);
      else running++;
      try {
        return await work();
      } finally {
        running--;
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
