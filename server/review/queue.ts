/**
 * The queue is the `submissions` table: whatever is `queued` or `reviewing` is reviewed, so a restart
 * needs no recovery of its own. Each worker has one review under way at a time, and reviews of different
 * workers share the cores test by test (`measure/cores.ts`). Where the owner limits the number of reviews,
 * workers take turns at starting one. Dry runs are counted apart, and never wait for another worker's review.
 *
 * A worker's dry run and its review never run together. The one that sees hidden inputs could
 * signal them by its load on the cores, even to a dry run on a public runner, which is graded here.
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
import { type Db, transactional } from "../support/database.js";
import { isRefusal, Refusal } from "../support/refusal.js";
import { OWNER } from "../workers/workers.js";
import { failed } from "./charges.js";
import type { Reviewer } from "./reviewer.js";

export interface Queue {
  /** Reviews until `signal` aborts. Reviews under way are then stopped, to go on at the next start. */
  run: (signal: AbortSignal) => Promise<void>;
  /** While paused, uploads are still taken and reviews under way finish. A pause outlasts a restart. */
  setPaused(paused: boolean): void;
  isPaused(): boolean;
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
  concurrency: number | null;
}

interface Waiting {
  id: string;
  worker: string;
  dry_run: 0 | 1;
  resumed: 0 | 1;
}

const RETRY_MS = 1000;
/** By default. Each may hold an install, which takes memory and disk but no slot at the cores. */
const MAX_AT_ONCE = 16;

export function createQueue(dependencies: Dependencies): Queue {
  const { db, audit, log, submissions, sealing, zips, reviewer, benchmark, concurrency } = dependencies;
  const selectWaiting = db.prepare<[number], Waiting>(
    `SELECT id, worker, dry_run, status = 'reviewing' AS resumed FROM submissions
     WHERE status IN ('queued', 'reviewing') AND dry_run = ? AND NOT waiting_for_owner ORDER BY uploaded_at, seq`,
  );
  const selectPaused = db.prepare<[], number>("SELECT queue_paused FROM service").pluck();
  const running = new Map<string, Waiting & { stop: AbortController; done: Promise<void> }>();
  const lastTurn = new Map<string, number>();
  let turns = 0;
  let retry: NodeJS.Timeout | undefined;

  const isPaused = (): boolean => selectPaused.get() === 1;
  const turnKey = ({ worker, dry_run }: Waiting): string => `${dry_run}:${worker}`;
  const lastTurnOf = (waiting: Waiting): number => lastTurn.get(turnKey(waiting)) ?? 0;

  function next(dryRun: 0 | 1): Waiting | undefined {
    const others = [...running.values()].filter(({ dry_run }) => dry_run !== dryRun);
    if (running.size - others.length >= (concurrency ?? MAX_AT_ONCE)) return undefined;
    const busy = new Set((concurrency ? others : [...running.values()]).map(({ worker }) => worker));
    return selectWaiting
      .all(dryRun)
      .filter(({ id, worker }) => !running.has(id) && !busy.has(worker))
      .sort((a, b) => b.resumed - a.resumed || lastTurnOf(a) - lastTurnOf(b))[0];
  }

  function start(waiting: Waiting, signal: AbortSignal): void {
    lastTurn.set(turnKey(waiting), ++turns);
    const stop = new AbortController();
    const done = review(waiting.id, stop.signal).finally(() => {
      running.delete(waiting.id);
      fillSlots(signal);
    });
    running.set(waiting.id, { ...waiting, stop, done });
  }

  function fillSlots(signal: AbortSignal): void {
    clearTimeout(retry);
    try {
      if (signal.aborted || isPaused() || benchmark.blocked()) return;
      for (let waiting = next(0) ?? next(1); waiting; waiting = next(0) ?? next(1)) start(waiting, signal);
    } catch (error) {
      log.error({ err: error }, "no review could be started");
      retry = setTimeout(fillSlots, RETRY_MS, signal).unref();
    }
  }

  /** Whatever is thrown leaves the submission in the queue: the reviewer ends those that it cannot review. */
  async function review(id: string, signal: AbortSignal): Promise<void> {
    try {
      await reviewer.review(submissions.start(id), signal);
      await zips.dropIfUnwanted(id);
    } catch (error) {
      if (signal.aborted || isRefusal(error, "benchmark_changed")) return;
      log.error({ err: error, submission_id: id }, "review could not be recorded");
      await sleep(RETRY_MS);
    }
  }

  async function run(signal: AbortSignal): Promise<void> {
    while (!signal.aborted) {
      fillSlots(signal);
      await audit.nextAppend(signal);
    }
    for (const { stop } of running.values()) stop.abort();
    await Promise.all([...running.values()].map(({ done }) => done));
  }

  const setPaused = transactional(db, (paused: boolean): void => {
    if (isPaused() === paused) return;
    db.prepare("UPDATE service SET queue_paused = ?").run(Number(paused));
    audit.append({ type: paused ? "queue.paused" : "queue.resumed", actor: OWNER.name });
  });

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
    running.get(id)?.stop.abort(new RunError("refused", cause)); // so nothing is kept for resuming it
    await running.get(id)?.done;
    await zips.dropIfUnwanted(id);
    return submissions.get(id);
  }

  return {
    run,
    setPaused,
    isPaused,
    abandon: (id, reason) => end(id, "abandoned", `Abandoned by the owner: ${reason}`),
    cancel: (id) => end(id, "cancelled", "Cancelled by its worker."),
  };
}
