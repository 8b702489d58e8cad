import { z } from "zod";
import { Direction } from "../task/settings/score.js";
import { STATUSES } from "./status.js";

export const submissionId = z.string().min(1).max(64);

export const Counts = z.object({ total: z.int(), passed: z.int(), failed: z.int() });
export type Counts = z.infer<typeof Counts>;
export const NO_COUNTS: Counts = { total: 0, passed: 0, failed: 0 };

export const Verdict = z.enum(["valid", "cheating", "unusable"]);
export type Verdict = z.infer<typeof Verdict>;

export const Frequency = z.enum(["none", "a few", "many", "most"]);
export type Frequency = z.infer<typeof Frequency>;

/** Everything that a review tells the worker. */
export const Published = z.object({
  verdict: Verdict,
  tests: Counts.nullable().describe("Every active test at `benchmark_commit`. Null unless valid."),
  base: Counts.nullable().describe("The base layer alone, so comparable between submissions."),
  score: z
    .number()
    .nullable()
    .optional()
    .describe("Where the task has one: over the base layer, rounded. Null if a test has no usable answer."),
  score_better: Direction.optional().describe("Which way the score is better."),
  score_spread: z
    .number()
    .optional()
    .describe("For a speed-up: by what share repeated timings differed, from 0 to 1."),
  resolved: z.boolean().optional().describe("In a repository task: whether every test passes."),
  must_fix: Counts.optional().describe("In a repository task: the tests that must turn green."),
  must_keep: Counts.optional().describe("In a repository task: the tests that must stay green."),
  topics: z
    .array(z.object({ topic: z.string(), failing: Frequency }))
    .describe("Roughly how many tests of each topic fail. Small topics are pooled."),
  feedback: z.string(),
  reviewed_by: z.enum(["measurement", "claude"]),
  owner_tests: Counts.optional().describe(
    "Where the owner has added tests: those and the base layer together.",
  ),
  benchmark_commit: z.string(),
  revision: z.int().optional().describe("Of the terms that it was measured under. The first is 1."),
  isolation: z
    .literal("shared")
    .optional()
    .describe("Set when the deliverable ran in the harness's own sandbox."),
});
export type Published = z.infer<typeof Published>;

/** What a dry run found. */
export const Checked = z.object({
  feedback: z.string(),
  examples: Counts.describe("A dry run's results on the public examples."),
  runs: z.boolean().describe("Whether a dry run's deliverable installed and gave answers."),
});
export type Checked = z.infer<typeof Checked>;

export type ReviewResult =
  | ({ status: "published" } & Published)
  | ({ status: "checked" } & Checked)
  /** The worker reads `reason`, so whatever its code printed must have come through `sealing`. An excused one is free. */
  | { status: "invalid"; reason: string; excused?: boolean }
  /** A dry run that was sealed while it waited, past what its worker had earned. */
  | { status: "expired"; reason: string }
  /** Only the owner reads `cause`. A derailed review uses one of the worker's attempts. */
  | { status: "failed"; cause: string; derailed: boolean; cancelled?: boolean };

/** A submission as its worker sees it. */
export const Submission = z.object({
  submission_id: z.string(),
  status: z.enum(STATUSES),
  dry_run: z.boolean(),
  note: z.string().optional(),
  created_at: z.string(),
  deliverable_sha256: z.string().optional(),
  reason: z.string().optional().describe("Why it is invalid, failed or expired."),
  sealed: z
    .literal(true)
    .optional()
    .describe("What its code printed is withheld, and a diagnosis stands in its place."),
  voided: z.literal(true).optional().describe("The owner has taken its result out of the standings."),
  ...Published.partial().shape,
  ...Checked.partial().shape,
  published_at: z.string().optional(),
});
export type Submission = z.infer<typeof Submission>;

/** A submission as the owner sees it. */
export const SubmissionRecord = Submission.extend({
  worker: z.string(),
  charge: z.enum(["held", "counted", "attempt", "free"]),
  cause: z.string().optional().describe("Why the review failed."),
  void_reason: z.string().optional(),
  saw_hidden: z.boolean().describe("Whether its code has been given a hidden input."),
  waiting_for_owner: z.boolean(),
  pruned: z.boolean().describe("Whether its zip has been deleted."),
  expires_at: z.string(),
  uploaded_at: z.string().optional(),
  started_at: z.string().optional(),
  finished_at: z.string().optional(),
});
export type SubmissionRecord = z.infer<typeof SubmissionRecord>;

export const Reservation = z.object({
  submission_id: z.string(),
  status: z.enum(STATUSES),
  upload_url: z
    .string()
    .nullable()
    .describe("Works once and needs no token. Null once there is nothing to upload."),
  expires_at: z.string(),
  upload_command: z.string().nullable().describe("A shell line that uploads `deliverable.zip`."),
  remaining: z.int(),
});
export type Reservation = z.infer<typeof Reservation>;

export const UploadReceipt = z.object({
  submission_id: z.string(),
  status: z.enum(STATUSES),
  sha256: z.string(),
});
export type UploadReceipt = z.infer<typeof UploadReceipt>;
