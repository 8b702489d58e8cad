/** Lets jobs run together, or one run alone. They start in the order in which they asked. */

type Run = <Result>(work: () => Promise<Result>, signal?: AbortSignal) => Promise<Result>;

export interface Exclusion {
  /** Runs `work` beside others, but never beside one that must run alone. */
  together: Run;
  /** Runs `work` once everything else has ended, and starts nothing until it has. */
  alone: Run;
}

export function createExclusion(): Exclusion {
  const waiting = new Set<{ needsAll: boolean; start: () => void }>();
  let running = 0;
  let isTaken = false;

  function admit(): void {
    for (const job of waiting) {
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

  return { together: run(false), alone: run(true) };
}
