/** A review's run, as the journal has it. */
import { failure, type Journal, type Run, type RunSummary } from "../loops/index.js";
import type { ReviewResult } from "../submissions/schemas.js";
import { allPages } from "../support/paging.js";
import { failed } from "./charges.js";

export const reviewRunId = (submissionId: string): string => `review-${submissionId}`;

/** The submission's id, if this is the run that the queue started for it. */
export const reviewedBy = ({ id, subject, origin }: RunSummary): string | null =>
  subject !== null && origin === "live" && id === reviewRunId(subject) ? subject : null;

export const waitsForOwner = (journal: Journal, submissionId: string): boolean =>
  journal.stops(reviewRunId(submissionId)).some(({ answer }) => !answer);

/** The ids of the submissions whose runs have not ended. */
export async function openReviews(journal: Journal): Promise<string[]> {
  const open: RunSummary[] = [];
  for (const status of ["running", "waiting"] as const) {
    for await (const run of allPages((cursor) => journal.list({ status, cursor, limit: 100 })))
      open.push(run);
  }
  return open.flatMap((run) => reviewedBy(run) ?? []);
}

/** What becomes of a submission whose run has ended without publishing. */
export function unpublished(journal: Journal, run: Run): ReviewResult {
  const pastInstall = journal
    .steps(run.id)
    .some(({ role, status }) => status === "done" && role !== "installer");
  const { kind, role, message } =
    run.failure ?? failure("script_error", "The loop ended without publishing.");
  return failed(kind, role ? `${role}: ${message}` : message, { pastInstall });
}
