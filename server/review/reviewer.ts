/**
 * Takes a submission through the project's review loop, and sees to it that every run ends its
 * submission in one way or another. The run's journal is the review's only state.
 */
import { checkLoop, describeDefects } from "../loops/check.js";
import type { Engine } from "../loops/engine.js";
import { failure } from "../loops/failure.js";
import type { Run } from "../loops/records.js";
import { costCapOf } from "../loops/start.js";
import type { Outcome, SubmissionRecord } from "../submissions/schemas.js";
import { isoTime, MINUTE_MS } from "../support/clock.js";
import { allPages } from "../support/paging.js";
import { messageOf, Refusal } from "../support/refusal.js";
import { dryRun } from "./dry-run.js";
import { createRejudge, type Rejudge } from "./rejudge.js";
import { type ReviewReport, reportOf } from "./report.js";
import { reviewRunId } from "./review.js";
import type { Services } from "./services.js";
import { isBlocked } from "./side.js";
import type { Workbenches } from "./workbench.js";

export interface Reviewer {
  /**
   * Resolves once the submission is finished, or parked for the owner. It throws only when `signal`
   * aborts or the benchmark is blocked; called again, it goes on from its journal.
   */
  review(submission: SubmissionRecord, signal: AbortSignal): Promise<void>;
  /** Refuses a review loop, or parameters, that `holdout loop check` finds fault with. */
  check(): Promise<void>;
  /** For start-up: takes up the runs that a crash cut short and that the queue will not come back to. */
  recover(signal: AbortSignal): Promise<void>;
  rejudge: Rejudge;
  /** For the owner alone. Null for a dry run, or until the review has started. */
  report(submissionId: string): ReviewReport | null;
}

/** For a project's own loop that declares no `max_cost_usd`. */
const DEFAULT_COST_CAP_USD = 25;

export function createReviewer(services: Services & { engine: Engine; workbenches: Workbenches }): Reviewer {
  const { engine, workbenches, project, submissions, clock } = services;
  const { journal } = engine;

  async function drive({ submission_id }: SubmissionRecord, signal: AbortSignal): Promise<Run> {
    const id = reviewRunId(submission_id);
    const begun = journal.find(id);
    if (begun?.origin === "live") return engine.run({ id, loop: begun.loop, signal });

    const { loop, params, timeout_minutes } = project.sheet.review;
    return engine.run({
      id,
      loop,
      params,
      subject: submission_id,
      args: { submission_id },
      task: (await project.readTask()).text,
      timeoutMs: timeout_minutes * MINUTE_MS,
      maxCostUsd: costCapOf(engine.library().params(loop, params)) ?? DEFAULT_COST_CAP_USD,
      signal,
    });
  }

  /** For a run that ended without publishing. */
  function failureOf({ id, failure }: Run): Outcome {
    // A script branches on what the roles report, and past the install the deliverable has had a say in that.
    const wasSwayed = journal.steps(id).some(({ role, status }) => status === "done" && role !== "installer");
    if (!failure)
      return { status: "failed", cause: "The loop ended without publishing.", derailed: wasSwayed };
    return {
      status: "failed",
      cause: `${failure.role ? `${failure.role}: ` : ""}${failure.message}`,
      derailed: failure.derailed || (failure.kind === "script_error" && wasSwayed),
    };
  }

  const waitsForOwner = (runId: string): boolean => journal.stops(runId).some(({ answer }) => !answer);

  function writesAdapters(): boolean {
    return engine.library().text("script", project.sheet.review.loop).includes("adapter-writer");
  }

  async function carryOut(submission: SubmissionRecord, signal: AbortSignal): Promise<void> {
    const id = submission.submission_id;
    const runId = reviewRunId(id);
    if (submission.dry_run) {
      const check = workbenches.using(runId, submission, (bench) =>
        dryRun(services, bench, { writesAdapters, signal }),
      );
      return void submissions.finish(id, await check);
    }
    const run = await workbenches.using(runId, submission, () => drive(submission, signal));
    if (run.status !== "waiting")
      submissions.finish(id, failureOf(run)); // which changes no published result
    else if (waitsForOwner(runId)) submissions.park(id);
  }

  /** The run of a review that the owner abandoned, or that failed outside it, would otherwise stay open. */
  function closeRun({ submission_id, status, cause = "" }: SubmissionRecord): void {
    const run = journal.find(reviewRunId(submission_id));
    if (status !== "failed" || !run || run.ended_at) return;
    const ended = {
      status: "failed",
      failure: failure("refused", cause),
      ended_at: isoTime(clock()),
    } as const;
    journal.durably(() => journal.saveRun({ ...run, ...ended }));
  }

  async function review(submission: SubmissionRecord, signal: AbortSignal): Promise<void> {
    const id = submission.submission_id;
    try {
      await carryOut(submission, signal);
    } catch (error) {
      if (signal.aborted || isBlocked(error)) throw error;
      const cause = error instanceof Refusal ? `${error.message} ${error.hint}` : messageOf(error);
      submissions.finish(id, { status: "failed", cause, derailed: false });
    } finally {
      closeRun(submissions.get(id));
    }
  }

  async function recover(signal: AbortSignal): Promise<void> {
    const open: SubmissionRecord[] = [];
    for (const status of ["running", "waiting"] as const) {
      for await (const { id, subject } of allPages((cursor) =>
        journal.list({ status, cursor, limit: 100 }),
      )) {
        const submission = subject && id === reviewRunId(subject) ? submissions.find(subject) : undefined;
        if (submission) open.push(submission);
      }
    }
    for (const submission of open) {
      closeRun(submission);
      if (!waitsForOwner(reviewRunId(submission.submission_id))) submissions.unpark(submission.submission_id);
    }
    // What follows `publish`, such as the wiki's record, is still to do.
    for (const submission of open.filter(({ status }) => status !== "failed" && status !== "reviewing")) {
      await review(submission, signal);
    }
  }

  async function check(): Promise<void> {
    const { loop, params } = project.sheet.review;
    const checked = await checkLoop(engine.library(), loop, { params });
    if (checked.ok) return;
    const message = `The review loop ${loop} fails its check:\n${describeDefects(checked)}`;
    throw new Refusal("bad_input", message, `Correct it until \`holdout loop check ${loop}\` passes.`);
  }

  return {
    review,
    check,
    recover,
    rejudge: createRejudge(services, journal),
    report: (submissionId) => reportOf(journal, reviewRunId(submissionId)),
  };
}
