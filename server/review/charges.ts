/**
 * Who pays for a review that ends without a result. It never uses budget. It uses one of the worker's
 * attempts wherever the deliverable could have brought it about, because a free failure would be a
 * signal that the deliverable could send as often as it liked.
 */
import { type FailureKind, RunError } from "../loops/index.js";
import { MeasuringFault } from "../measure/fault.js";
import type { ReviewResult } from "../submissions/schemas.js";
import { isRefusal } from "../support/refusal.js";

/** How far the review had come. */
export interface ReviewProgress {
  /** A role other than the installer had finished, so the deliverable had influenced what the script saw. */
  pastInstall?: boolean;
  /** The deliverable had been given a hidden input. */
  sawHidden?: boolean;
  /** Its output was sealed, and its worker has no sealed dry run left to pay with instead. */
  sealedPastLimit?: boolean;
}

const free = (): boolean => false;
const attempt = (): boolean => true;

/** Every way to fail, and whether it uses an attempt. */
const USES_ATTEMPT = {
  // The deliverable can steer a model that reads it, and can break a grader or its own second install.
  cost_cap: attempt,
  turn_cap: attempt,
  no_output: attempt,
  request_rejected: attempt,
  // A script branches on what the roles report.
  script_error: ({ pastInstall }) => pastInstall,
  // These are faults of the validator, its machine or the model's provider.
  claude_unavailable: free,
  setup_rejected: free,
  crashed: free,
  outage: free,
  deadline: free,
  refused: free,
  journal_mismatch: free,
  fault: free,
  // The owner or the worker ended it. A running deliverable can signal by how long it lasts.
  abandoned: ({ sawHidden }) => sawHidden,
  cancelled: ({ sawHidden, sealedPastLimit }) => sawHidden || sealedPastLimit,
} satisfies Record<
  FailureKind | "abandoned" | "cancelled",
  (progress: ReviewProgress) => boolean | undefined
>;

/** How a submission ends after this failure. Only the owner reads `cause`. */
export const failed = (
  kind: keyof typeof USES_ATTEMPT,
  cause: string,
  progress: ReviewProgress = {},
): ReviewResult => ({
  status: "failed",
  cause,
  derailed: USES_ATTEMPT[kind](progress) === true,
  cancelled: kind === "cancelled",
});

/** For a built-in role to throw where the deliverable may be the cause. */
export const deliverablesFault = (message: string): RunError => new RunError("no_output", message);

/** Gives an error of a built-in role its row in the table. Any other error is a `fault`. */
export function withKind(error: unknown, { hasProposals }: { hasProposals: boolean }): unknown {
  // Neither becomes a `fault`, which is logged: a grader's log may quote tests.
  if (error instanceof MeasuringFault)
    return error.derailed ? deliverablesFault(error.report) : new RunError("refused", error.report);
  return hasProposals && isRefusal(error, "invalid") ? deliverablesFault(error.message) : error;
}
