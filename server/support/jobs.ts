import { setTimeout as sleep } from "node:timers/promises";
import type { Logger } from "pino";
import { backoff, MINUTE_MS, SECOND_MS } from "./clock.js";

/** Work in the background, which ends soon after `signal` aborts. */
export type Job = (signal: AbortSignal) => Promise<void>;

export interface Jobs {
  /** A job that meets a full disk or a blocked benchmark is started again, and takes nothing else down. */
  start(...jobs: Job[]): void;
  stop: () => Promise<void>;
}

export function createJobs(log: Pick<Logger, "error">): Jobs {
  const stopping = new AbortController();
  const { signal } = stopping;
  const running: Promise<void>[] = [];

  async function keepTrying(job: Job): Promise<void> {
    for (const waitMs of backoff(SECOND_MS, MINUTE_MS)) {
      if (signal.aborted) return;
      try {
        return await job(signal);
      } catch (error) {
        if (!signal.aborted) log.error({ err: error }, "background job failed");
        await sleep(waitMs, undefined, { signal }).catch(() => {});
      }
    }
  }

  return {
    start: (...jobs) => void running.push(...jobs.map(keepTrying)),
    async stop() {
      stopping.abort();
      await Promise.all(running);
    },
  };
}
