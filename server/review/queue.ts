/**
 * A task's queue is its `submissions` table: whatever is `queued` or `reviewing` is reviewed, so a restart
 * needs no recovery of its own. `scheduler.ts` says when.
 */
import { setTimeout as sleep } from "node:timers/promises";
import type { Logger } from "pino";
import type { Audit } from "../audit/audit.js";
import type { Benchmark } from "../benchmark/types.js";
import { RunError } from "../loops/index.js";
import type { SubmissionRecord } from "../submissions/schemas.js";
import type { Sealing } from "../submissions/sealing.js";
import type { Submissions } from "../submissions/submissions.js";
import type { Zips } from "../submissions/zips.js";
import type { Db } from "../support/database.js";
import { isRefusal, Refusal } from "../support/refusal.js";
import { failed } from "./charges.js";
import { createPause, type Pause } from "./pause.js";
import type { Reviewer } from "./reviewer.js";
import { RETRY_MS, type Scheduler, type WaitingReview } from "./scheduler.js";

export interface ReviewQueue extends Pause {
  /** Tells the scheduler what waits here. */
  offer(): void;
  /** Does so after every change, until `signal` aborts. */
  offerReviews: (signal: AbortSignal) => Promise<void>;
  /** For the scheduler. After an error the submission stays in the queue. Only the reviewer ends one that cannot be reviewed. */
  review(id: string, signal: AbortSignal): Promise<void>;
  /** For the owner: ends a queued or running review as `failed`. `charges.ts` says what that costs. */
  abandon(id: string, reason: string): Promise<SubmissionRecord>;
  /** The same, for the submission's own worker. */
  cancel(id: string): Promise<SubmissionRecord>;
}

interface Dependencies {
  db: Db;
  audit: Audit;
  log: Logger;
  submissions: Submissions;
  sealing: Sealing;
  zips: Zips;
  reviewer: Reviewer;
  benchmark: Pick<Benchmark, "blocked">;
  scheduler: Scheduler;
  task: string;
}

export function createReviewQueue(dependencies: Dependencies): ReviewQueue {
  const { db, audit, log, submissions, sealing, zips, reviewer, benchmark, scheduler, task } = dependencies;
  const pause = createPause({ db, audit });
  const selectWaiting = db.prepare<[string], WaitingReview>(
    `SELECT ? AS task, id, worker, dry_run, status = 'reviewing' AS resumed, uploaded_at FROM submissions
     WHERE status IN ('queued', 'reviewing') AND NOT waiting_for_owner ORDER BY uploaded_at, seq`,
  );
  const waiting = (): WaitingReview[] =>
    pause.isPaused() || benchmark.blocked() ? [] : selectWaiting.all(task);

  const offer = (): void => scheduler.offer(task, waiting());

  async function offerReviews(signal: AbortSignal): Promise<void> {
    while (!signal.aborted) {
      try {
        offer();
        await audit.nextAppend(signal);
      } catch (error) {
        log.error({ err: error }, "no review could be started");
        await sleep(RETRY_MS, undefined, { signal });
      }
    }
  }

  async function review(id: string, signal: AbortSignal): Promise<void> {
    try {
      // The offer may be older than a pause, a block or a cancellation.
      if (!signal.aborted && waiting().some((one) => one.id === id)) {
        await reviewer.review(submissions.start(id), signal);
        await zips.dropIfUnwanted(id);
      }
    } catch (error) {
      if (!signal.aborted && !isRefusal(error, "benchmark_changed")) {
        log.error({ err: error, submission_id: id }, "review could not be recorded");
        await sleep(RETRY_MS);
      }
    }
    offer();
  }

  async function end(id: string, how: "abandoned" | "cancelled", cause: string): Promise<SubmissionRecord> {
    const { status, worker, dry_run, sealed, saw_hidden } = submissions.get(id);
    if (status !== "queued" && status !== "reviewing") {
      throw new Refusal(
        "wrong_state",
        `Submission ${id} is ${status}.`,
        `Only a queued or running review can be ${how}.`,
      );
    }
    const sealedPastLimit = sealed && !dry_run && sealing.dryRunsLeft(worker) === 0;
    submissions.finish(id, failed(how, cause, { sawHidden: saw_hidden, sealedPastLimit }));
    await scheduler.stop(task, id, new RunError("refused", cause)); // so nothing is kept for resuming it
    await zips.dropIfUnwanted(id);
    return submissions.get(id);
  }

  return {
    ...pause,
    offer,
    offerReviews,
    review,
    abandon: (id, reason) => end(id, "abandoned", `Abandoned by the owner: ${reason}`),
    cancel: (id) => end(id, "cancelled", "Cancelled by its worker."),
  };
}
