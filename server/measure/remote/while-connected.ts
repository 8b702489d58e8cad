import type { RunnerPool } from "./runner-pool.js";

const WATCH_MS = 500;

/** Runs `work` with a signal that also aborts, for `reason`, once `pool` has no runner left. */
export function whileConnected<Result>(
  pool: RunnerPool,
  reason: Error,
  signal: AbortSignal | undefined,
  work: (signal: AbortSignal) => Promise<Result>,
): Promise<Result> {
  const gone = new AbortController();
  const watch = setInterval(() => pool.runners().length === 0 && gone.abort(reason), WATCH_MS);
  return work(AbortSignal.any([gone.signal, signal ?? []].flat())).finally(() => clearInterval(watch));
}
