/**
 * Takes a submission through the project's review loop, and sees to it that every run ends its
 * submission in one way or another. The run's journal is the review's only state.
 */
import type { Snapshot } from "../benchmark/types.js";
import { abandonRun, type Engine, failureOf, type Run } from "../loops/index.js";
import { holdsPredictions } from "../measure/predictions/predictions.js";
import type { PublicRunners } from "../measure/remote/public-runners.js";
import { scoreFields } from "../measure/score/scorer.js";
import type { SubmissionRecord } from "../submissions/schemas.js";
import { isFinal } from "../submissions/status.js";
import { MINUTE_MS } from "../support/clock.js";
import { failed } from "./charges.js";
import { reviewDryRun } from "./dry-run-review.js";
import { isBlocked } from "./engine-hooks.js";
import type { TaskInstalls } from "./kept-installs.js";
import type { ReviewParts } from "./parts.js";
import { createRejudge } from "./rejudge.js";
import { createRemeasure } from "./remeasure.js";
import { type ReviewReport, reportOf } from "./report.js";
import {
  costCap,
  openReviews,
  requireSoundLoop,
  reviewRunId,
  rolesOf,
  unpublished,
  waitsForOwner,
} from "./runs.js";
import type { Workbenches } from "./workbench.js";

interface Dependencies extends ReviewParts {
  engine: Engine;
  workbenches: Workbenches;
  installs: TaskInstalls;
  publicRunners?: PublicRunners;
}

export type Reviewer = ReturnType<typeof createReviewer>;

export function createReviewer(parts: Dependencies) {
  const { engine, workbenches, project, submissions, clock } = parts;
  const { journal } = engine;
  const settings = project.sheet.review;

  async function startOrResume(submissionId: string, signal: AbortSignal): Promise<Run> {
    const id = reviewRunId(submissionId);
    const begun = journal.find(id);
    if (begun?.origin === "live") return engine.run({ id, loop: begun.loop, signal });
    // An inspector looks for answers in the files, and a file of predictions is nothing else.
    const skipsInspection =
      (await holdsPredictions(project, submissions.zipPath({ submission_id: submissionId }))) &&
      rolesOf(engine.library(), settings.loop).includes("inspector");
    const { loop, params } = skipsInspection ? { loop: "measured-review", params: {} } : settings;
    return engine.run({
      id,
      loop,
      params,
      subject: submissionId,
      args: { submission_id: submissionId },
      task: (await project.readTask()).text,
      timeoutMs: settings.timeout_minutes * MINUTE_MS,
      maxCostUsd: costCap(engine.library(), settings),
      signal,
    });
  }

  async function runLoop(submission: SubmissionRecord, signal: AbortSignal): Promise<void> {
    const id = submission.submission_id;
    // Held for the whole run, so that its steps share one install.
    const run = await workbenches.using(reviewRunId(id), submission, () => startOrResume(id, signal));
    if (run.status === "waiting") {
      if (waitsForOwner(journal, id)) submissions.park(id);
    } else if (!isFinal(submissions.get(id).status)) {
      submissions.finish(id, unpublished(journal, run));
    }
  }

  async function runDry(submission: SubmissionRecord, signal: AbortSignal): Promise<void> {
    const writesAdapters = (): boolean => rolesOf(engine.library(), settings.loop).includes("adapter-writer");
    const result = await reviewDryRun(parts, submission, { writesAdapters, signal });
    submissions.finish(submission.submission_id, result);
  }

  /** A submission can fail outside its run, as when the owner abandons it. */
  function closeRun({ submission_id, status, cause = "" }: SubmissionRecord): void {
    const id = reviewRunId(submission_id);
    if (status === "failed" && journal.find(id)) abandonRun(journal, id, cause, clock());
  }

  /**
   * Resolves once the submission is finished, or parked for the owner. It throws only when `signal`
   * aborts or the benchmark is blocked; called again, it goes on from its journal.
   */
  async function review(submission: SubmissionRecord, signal: AbortSignal): Promise<void> {
    const id = submission.submission_id;
    try {
      await parts.benchmark.checkFrozenFiles();
      await (submission.dry_run ? runDry : runLoop)(submission, signal);
    } catch (error) {
      if (signal.aborted || isBlocked(error)) throw error;
      submissions.finish(id, failed("fault", failureOf(error).message));
    } finally {
      closeRun(submissions.get(id));
    }
  }

  /** For start-up: takes up the runs that a crash cut short and that the queue will not come back to. */
  async function recover(signal: AbortSignal): Promise<void> {
    const open = (await openReviews(journal)).flatMap((id) => submissions.find(id) ?? []);
    for (const submission of open) {
      closeRun(submission);
      if (!waitsForOwner(journal, submission.submission_id)) submissions.unpark(submission.submission_id);
    }
    // What follows the publisher, such as the wiki's record, is still to do.
    for (const submission of open.filter(({ status }) => isFinal(status) && status !== "failed")) {
      await review(submission, signal);
    }
  }

  return {
    review,
    recover,
    /** Refuses a review loop, or parameters, that `holdout loop check` finds fault with. */
    check: (): Promise<void> => requireSoundLoop(engine.library(), settings),
    /** The score of the results under `key`, on the tests that are active at `snapshot`. */
    scoreOf: (key: string | null, snapshot: Snapshot) =>
      scoreFields({ ...parts, terms: project.sheet.benchmark }, key, snapshot),
    rejudge: createRejudge(parts, createRemeasure(parts, journal)),
    /** For the owner alone. Null for a dry run, or until the review has started. */
    report: (submissionId: string): ReviewReport | null => reportOf(journal, reviewRunId(submissionId)),
  };
}
