/**
 * Measures each worker's final submission on the private tests, once the contest has closed and its last
 * reviews have ended. This is the only code that gives a deliverable a private test, and no role takes part.
 *
 * What is left to do is read from the database each time: the final submissions with no result under the
 * present terms. So a restart, a voided result and an amendment need no handling of their own.
 */
import pLimit from "p-limit";
import type { Audit } from "../audit/audit.js";
import { privateLayer, privateTests } from "../benchmark/private.js";
import { isDerailed } from "../measure/fault.js";
import { roundedScore } from "../measure/score/scorer.js";
import type { ReviewParts } from "../review/parts.js";
import type { Remeasure } from "../review/remeasure.js";
import { hasOpenReviews } from "../submissions/records.js";
import type { Reservations } from "../submissions/reservations.js";
import { Counts } from "../submissions/schemas.js";
import { timerMs } from "../support/clock.js";
import { transactional } from "../support/database.js";
import type { Job } from "../support/jobs.js";
import { revisionOf } from "../task/terms.js";
import type { Contest } from "./closing.js";
import type { FinalResult } from "./schemas.js";
import { type TaskStandings } from "./standings.js";

/** The key of a submission's results on the private tests. No operation that reads results can name it. */
export const finalKey = (submissionId: string, revision: number): string =>
  `final-${revision}-${submissionId}`;

export interface Finals {
  /** Records the close when it is due, and measures what is left after every change. */
  follow: Job;
  /** Measures what is left, unless a review is still to end. */
  measureLeft(): Promise<void>;
  /** Forgets the measurements that could not be made, so that they are tried again. */
  retryFailed(): void;
  isMeasuring(): boolean;
  /** When there will next be something to do, in milliseconds since 1970. */
  dueAt(): number | undefined;
  close(): Promise<void>;
}

interface Dependencies extends ReviewParts {
  audit: Audit;
  contest: Contest;
  reservations: Reservations;
  remeasure: Remeasure;
  standings: () => TaskStandings;
}

export function createFinals(parts: Dependencies): Finals {
  const { project, audit, clock, contest, benchmark, results, submissions, reservations, standings } = parts;
  const { db } = project;
  const inTurn = pLimit(1);
  const stopping = new AbortController();
  const { signal } = stopping;
  const abort = (): void => stopping.abort();
  const left = (): string[] =>
    project.terms.private_tests && contest.closedAt() ? standings().unmeasured : [];

  async function measure(id: string, key: string): Promise<FinalResult> {
    const terms = project.sheet.benchmark;
    const unmeasured = (reason: string) => ({
      private: null,
      private_score: terms.score ? null : undefined,
      reason,
    });
    const submission = submissions.get(id);
    if (submission.pruned) return unmeasured("Its zip has been pruned.");
    const tests = () => privateTests(project);
    try {
      const reason = await parts.remeasure(submission, { key, tests: tests(), signal });
      if (reason) return unmeasured(reason);
    } catch (error) {
      if (isDerailed(error)) return unmeasured(error.message);
      throw error;
    }
    const counts = Counts.parse((await results.summary(key, [privateLayer(project)])).tests);
    if (!terms.score) return { private: counts };
    return { private: counts, private_score: await roundedScore({ ...parts, terms, signal }, key, tests) };
  }

  const record = transactional(db, (id: string, revision: number, result: FinalResult): void => {
    db.prepare("INSERT INTO final_results VALUES (?, ?, ?)").run(id, revision, JSON.stringify(result));
    audit.append({ type: "submission.final_measured", subject: id, details: { revision } });
  });

  /** A fault of ours in one measurement holds up no other. */
  async function measureLeft(): Promise<void> {
    contest.settle();
    if (contest.closedAt()) reservations.cancelEvery();
    const ids = left();
    if (ids.length === 0 || hasOpenReviews(db) || benchmark.blocked()) return;
    await benchmark.checkFrozenFiles();
    const faults: unknown[] = [];
    for (const id of ids) {
      signal.throwIfAborted();
      const revision = revisionOf(project.terms);
      await measure(id, finalKey(id, revision))
        .then((result) => signal.aborted || record(id, revision, result))
        .catch((error: unknown) => faults.push(error));
    }
    if (faults.length > 0) throw faults[0];
  }

  const deadline = (): number | undefined =>
    contest.closesAt && !contest.closedAt() ? Date.parse(contest.closesAt) : undefined;

  /** Until the next event, the deadline or the end of the service. */
  async function nextChange(deadlineMs: number | undefined): Promise<void> {
    const woken = new AbortController();
    const wake = (): void => woken.abort();
    const timer = deadlineMs === undefined ? undefined : setTimeout(wake, timerMs(deadlineMs - clock()));
    signal.addEventListener("abort", wake);
    await audit.nextAppend(woken.signal);
    signal.removeEventListener("abort", wake);
    clearTimeout(timer);
  }

  async function follow(stop: AbortSignal): Promise<void> {
    stop.addEventListener("abort", abort);
    while (!stop.aborted && !signal.aborted) {
      const [seen, deadlineMs] = [audit.end(), deadline()];
      if (contest.closedAt()) await inTurn(measureLeft);
      if (audit.end() === seen && !signal.aborted) await nextChange(deadlineMs);
    }
  }

  return {
    follow,
    measureLeft: () => inTurn(measureLeft),
    retryFailed: transactional(db, () => {
      const failed = db
        .prepare<[], [string, number]>(
          "DELETE FROM final_results WHERE result ->> '$.reason' IS NOT NULL RETURNING submission, revision",
        )
        .raw()
        .all();
      for (const [id, revision] of failed) {
        results.remove(finalKey(id, revision));
        audit.append({ type: "submission.final_retried", actor: "owner", subject: id });
      }
    }),
    isMeasuring: () => inTurn.activeCount > 0 && left().length > 0,
    dueAt: () => (project.terms.private_tests ? (left().length > 0 ? clock() : deadline()) : undefined),
    async close() {
      abort();
      await inTurn(() => {});
    },
  };
}
