/** What a worker can do with its own submissions. */

import { z } from "zod";
import { Reservation, Submission, submissionId } from "../../submissions/schemas.js";
import { wasCancelled } from "../../submissions/submissions.js";
import { SECOND_MS, timerMs } from "../../support/clock.js";
import { transactional } from "../../support/database.js";
import { requireDiskRoom } from "../../support/disk.js";
import { nextCursor, pageFields } from "../../support/paging.js";
import { Refusal } from "../../support/refusal.js";
import { Budget, isClosed } from "../../workers/budgets.js";
import { type Needing, operation, type ValidatorContext } from "../context.js";
import { requireTask, taskQuery } from "../task-calls.js";
import { ContestView, contestView } from "./published-standings.js";

const PAGE_SIZE = 100;
/** A timer may fire a little early. */
const TIMER_SLACK_MS = 10;

export const ServiceStatus = z.object({
  state: z
    .enum(["open", "closed", "blocked"])
    .describe(
      "Closed: the budget or the attempts are spent or the contest is over, and nothing is in flight.",
    ),
  ...Budget.shape,
  task_sha256: z.string(),
});
export type ServiceStatus = z.infer<typeof ServiceStatus>;

export const submit = operation({
  name: "submit",
  summary: "Reserve a submission, and get a one-time URL to upload its zip to.",
  description:
    "Read `requirements` first. Upload with `upload_command`, then call `query` for the result. " +
    "Start with `dry_run: true`, which uses no budget. It shows the full output on the public examples until your first submission is measured, and a diagnosis after that.",
  access: "worker",
  tool: true,
  http: [{ method: "POST", url: "/v1/submissions", status: 201 }],
  needs: ["benchmark", "project", "reservations", "budgets", "entries", "exposure", "home", "taskName"],
  input: z.strictObject({
    note: z.string().max(2000).optional().describe("What changed, for your own and the owner's records."),
    dry_run: z.boolean().optional().describe("Only install, and run the public examples. Uses no budget."),
    idempotency_key: z
      .string()
      .min(1)
      .max(200)
      .optional()
      .describe("Repeating a key returns the same submission."),
    submission_id: submissionId
      .optional()
      .describe("Returns this submission, with a new URL if it awaits its upload."),
    final: z
      .boolean()
      .optional()
      .describe(
        "In a contest: make this submission, or the one in `submission_id`, the one that you are ranked by.",
      ),
    give_up: z
      .boolean()
      .optional()
      .describe(
        "In a collection: submit nothing, and give up `task` for good, so that the tasks after it open.",
      ),
  }),
  output: Reservation.partial({ submission_id: true, status: true, expires_at: true }).extend({
    gave_up: z
      .string()
      .optional()
      .describe("The task that was given up. The reply then names no submission."),
  }),
  inCollection: (context, { task, give_up }) => (give_up ? giveUp(context, task) : undefined),
  fromOutside: ({ dry_run }) => !dry_run,
  run(context, { give_up, final, ...request }) {
    const { benchmark, project, reservations, budgets, entries, caller, baseUrl } = context;
    if (give_up)
      throw new Refusal("bad_input", "Only a task of a collection can be given up.", "Just stop submitting.");
    benchmark.check();
    requireDiskRoom(project.stateDir);
    // Its build can read the start, which holds an earlier task's fix and hidden tests.
    if (context.isOutside) context.exposure.record(caller.name);
    const { submission, uploadToken } = transactional(project.db, () => {
      const reserved = reservations.reserve(caller.name, request);
      if (final) entries.choose(caller.name, reserved.submission.submission_id);
      return reserved;
    })();
    const url = uploadToken && `${baseUrl}/upload/${uploadToken}${taskQuery(context)}`;
    return {
      ...submission,
      upload_url: url,
      upload_command: url && `curl --fail-with-body -sS -T deliverable.zip '${url.replaceAll("'", "%27")}'`,
      remaining: budgets.of(caller.name).remaining,
    };
  },
});

/** It needs nothing of the task itself, so a broken task can be given up too. */
async function giveUp(context: ValidatorContext, given?: string) {
  const { order, tasks, caller } = context;
  const task = requireTask(context, given);
  order.giveUp(caller.name, task);
  await tasks
    .withStore(task, ({ reservations }) => reservations.cancelAll(caller.name, caller.name))
    .catch(() => {});
  return { gave_up: task, upload_url: null, upload_command: null, remaining: 0 };
}

const WITHHELD =
  "The details could show an earlier task's fix, so they are withheld until you have finished the earlier tasks and called `task` for this one. The owner can read them.";

const asShown = ({ isOutside }: Needing<never>, submission: Submission): Submission =>
  isOutside
    ? {
        ...submission,
        feedback: submission.feedback && WITHHELD,
        reason: submission.status === "invalid" ? WITHHELD : submission.reason,
      }
    : submission;

export const query = operation({
  name: "query",
  summary: "Get your budget and submissions, or one submission with its verdict and feedback.",
  description:
    "With `submission_id` and `wait_seconds`, it returns as soon as the submission is final. " +
    "Call it again while the status is `queued` or `reviewing`.",
  access: "worker",
  tool: true,
  http: [
    { method: "GET", url: "/v1/submissions" },
    { method: "GET", url: "/v1/submissions/:submission_id" },
  ],
  needs: [
    "submissions",
    "reservations",
    "access",
    "clock",
    "benchmark",
    "budgets",
    "project",
    "contest",
    "entries",
    "standings",
    "home",
    "catalog",
    "workers",
    "overall",
  ],
  input: z.strictObject({
    submission_id: submissionId.optional().describe("Leave it out to list your submissions."),
    wait_seconds: z
      .number()
      .min(0)
      .max(50)
      .optional()
      .describe("How long to wait for that submission to be final. 4 is within every client's time limit."),
    cursor: pageFields.cursor,
  }),
  output: z.object({
    service: ServiceStatus,
    submission: Submission.optional(),
    submissions: z.array(Submission).optional().describe(`The latest ${PAGE_SIZE}, oldest first.`),
    next_cursor: nextCursor.optional(),
    ...ContestView.shape,
  }),
  fromOutside: () => true,
  async run(context, { submission_id: id, wait_seconds, cursor }) {
    const { submissions, reservations, caller } = context;
    reservations.expireDue();
    if (id === undefined) {
      const { items, next_cursor } = submissions.list({ worker: caller.name, cursor, limit: PAGE_SIZE });
      return {
        submissions: items.reverse().map((submission) => asShown(context, submission)),
        next_cursor,
        ...(await contestView(context)),
        service: await serviceOf(context),
      };
    }
    if (wait_seconds) await waitUntilFinal(context, id, wait_seconds);
    return {
      submission: asShown(context, submissions.get(id, caller.name)),
      service: await serviceOf(context),
    };
  },
});

export const cancelSubmission = operation({
  name: "cancel_submission",
  summary:
    "Free the slot of a submission that was never uploaded, or end its queued or running review. That uses an attempt once it has seen a hidden input.",
  access: "worker",
  http: [{ method: "DELETE", url: "/v1/submissions/:submission_id" }],
  needs: ["reservations", "submissions", "queue"],
  input: z.strictObject({
    submission_id: submissionId,
    unless_uploaded: z.boolean().optional().describe("Refuse, rather than end a review."),
  }),
  output: Submission,
  fromOutside: () => true, // it gives back only a submission that has no result
  run({ reservations, submissions, queue, caller }, { submission_id: id, unless_uploaded }) {
    const submission = submissions.get(id, caller.name);
    if (wasCancelled(submission)) return submission; // a retried request
    const inReview = submission.status === "queued" || submission.status === "reviewing";
    return inReview && !unless_uploaded ? queue.cancel(id) : reservations.cancel(caller.name, id);
  },
});

/** Expiry has no timer and so wakes nobody: the wait pauses at that moment, to look for it. */
async function waitUntilFinal(
  context: Needing<"submissions" | "reservations" | "access" | "clock">,
  id: string,
  seconds: number,
): Promise<void> {
  const { submissions, reservations, access, caller, clock } = context;
  const waitMs = seconds * SECOND_MS;
  const expiryMs = Date.parse(submissions.get(id, caller.name).expires_at) - clock() + TIMER_SLACK_MS;
  const pauses = [Math.min(expiryMs, waitMs), waitMs].map((ms) => AbortSignal.timeout(timerMs(ms)));
  await access.whileWaiting(caller.name, async () => {
    for (const pause of pauses) {
      await submissions.untilFinal(id, pause);
      reservations.expireDue();
    }
  });
}

async function serviceOf({
  benchmark,
  budgets,
  project,
  caller,
}: Needing<"benchmark" | "budgets" | "project">): Promise<ServiceStatus> {
  const budget = budgets.of(caller.name);
  const state = benchmark.blocked() ? "blocked" : isClosed(budget) ? "closed" : "open";
  return { state, ...budget, task_sha256: (await project.readTask()).sha256 };
}
