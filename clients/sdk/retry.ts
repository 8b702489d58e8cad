import { setTimeout as sleep } from "node:timers/promises";
import { backoff, SECOND_MS } from "../../server/support/clock.js";
import { isRefusal, type Refusal, type RefusalCode } from "../../server/support/refusal.js";

/** Runs a step that is safe to repeat until it works, fails for good, or has failed for too long. */
export type Retry = <Result>(step: () => Promise<Result>, options: RetryOptions) => Promise<Result>;

export interface RetryOptions {
  signal?: AbortSignal;
  onRetry?: (refusal: Refusal) => void;
}

const PASSING: RefusalCode[] = ["unreachable", "internal_error", "upload_in_progress", "rate_limited"];
const PAUSE_MS = { first: 200, longest: 3000 };
/** A server that has never answered is more likely a wrong address than a restart. */
const PATIENCE_SECONDS = { beforeContact: 10, afterContact: 120 };

export function createRetry(retrySeconds?: number): Retry {
  let contact = false;
  const patienceMs = (): number =>
    SECOND_MS * (retrySeconds ?? PATIENCE_SECONDS[contact ? "afterContact" : "beforeContact"]);

  return async (step, { signal, onRetry }) => {
    let firstFailure: number | undefined;
    const pauses = backoff(PAUSE_MS.first, PAUSE_MS.longest);
    for (;;) {
      try {
        const result = await step();
        contact = true;
        return result;
      } catch (error) {
        if (!isRefusal(error, ...PASSING)) throw error;
        const { cause, retry_after_seconds = 0 } = error.details;
        contact ||= error.code !== "unreachable" || cause === "ECONNRESET" || cause === "EPIPE";
        firstFailure ??= Date.now();
        const waitMs = Math.max(pauses.next().value, Number(retry_after_seconds) * SECOND_MS);
        if (Date.now() + waitMs > firstFailure + patienceMs()) throw error;
        onRetry?.(error);
        await sleep(waitMs, undefined, { signal });
      }
    }
  };
}
