/** What the owner can do with everyone's submissions, and with the queue. */
import { z } from "zod";
import { finalSubmissions } from "../../contest/entries.js";
import { NO_RUNNER } from "../../measure/remote/no-runner.js";
import { SubmissionRecord, submissionId } from "../../submissions/schemas.js";
import { STATUSES } from "../../submissions/status.js";
import { nextCursor, pageFields } from "../../support/paging.js";
import { type Needing, operation, type Tasks, type ValidatorContext } from "../context.js";
import { readStores } from "../progress.js";

const Runners = z.array(z.object({ name: z.string(), slots: z.int() })).optional();

const QueueView = z.object({
  paused: z.boolean(),
  queued: z.int(),
  reviewing: z.int(),
  runners: Runners.describe("The connected runners, if the sheet names a queue."),
  public_runners: Runners.describe("The connected public runners, if there are any."),
  trusted_runners: Runners.describe("The connected trusted runners, if HOLDOUT_RUNNER_KEY is set."),
  warning: z.string().optional(),
});

const queueView = ({ queue, submissions, tasks }: Needing<"queue" | "submissions" | "tasks">) =>
  viewOf(tasks, queue.isPaused(), submissions.countByStatus());

function viewOf(tasks: Tasks, paused: boolean, { queued = 0, reviewing = 0 }): z.infer<typeof QueueView> {
  const { hidden: runners, public: public_runners = [], trusted: trusted_runners } = tasks.runners() ?? {};
  const view = {
    paused,
    queued,
    reviewing,
    ...(runners && { runners }),
    ...(public_runners.length > 0 && { public_runners }),
    ...(trusted_runners && { trusted_runners }),
  };
  return runners?.length === 0 ? { ...view, warning: NO_RUNNER } : view;
}

async function wholeQueueView(context: ValidatorContext): Promise<z.infer<typeof QueueView>> {
  const { catalog, scheduler, tasks } = context;
  const mayHaveWork = catalog.needingResume().map((name) => ({ name }));
  const counts = await readStores(context, mayHaveWork, ({ submissions }) => submissions.countByStatus());
  const total = (status: "queued" | "reviewing"): number =>
    counts.reduce((sum, { value }) => sum + (value?.[status] ?? 0), 0);
  return viewOf(tasks, scheduler.isPaused(), { queued: total("queued"), reviewing: total("reviewing") });
}

const setPaused = <const Verb extends string>(verb: Verb, paused: boolean, summary: string) =>
  operation({
    name: `${verb}_queue`,
    summary,
    access: "owner",
    command: `queue ${verb}`,
    http: [{ method: "POST", url: `/v1/admin/queue/${verb}` }],
    needs: ["queue", "submissions", "tasks"],
    input: z.strictObject({}),
    output: QueueView,
    run(context) {
      context.queue.setPaused(paused);
      return queueView(context);
    },
    inCollection(context, { task }) {
      if (task !== undefined) return undefined;
      context.scheduler.setPaused(paused);
      return wholeQueueView(context);
    },
  });

export const ownerSubmissionOperations = [
  operation({
    name: "list_submissions",
    summary: "List every worker's submissions, newest first.",
    access: "owner",
    command: "submissions list",
    columns: ["submission_id", "worker", "status", "resolved", "tests", "base", "created_at", "note"],
    http: [{ method: "GET", url: "/v1/admin/submissions" }],
    needs: ["submissions", "reservations"],
    input: z.strictObject({
      worker: z.string().optional().describe("Only this worker's."),
      status: z.enum(STATUSES).optional().describe("Only those in this status."),
      ...pageFields,
    }),
    output: z.object({ submissions: z.array(SubmissionRecord), next_cursor: nextCursor }),
    run({ submissions, reservations }, request) {
      reservations.expireDue();
      const { items, next_cursor } = submissions.list(request);
      return { submissions: items, next_cursor };
    },
  }),
  operation({
    name: "abandon_submission",
    summary:
      "End a queued or running review as failed. That uses one of its worker's attempts once it has seen a hidden input.",
    access: "owner",
    command: "submissions abandon <id>",
    http: [{ method: "POST", url: "/v1/admin/submissions/:id/abandon" }],
    needs: ["queue"],
    input: z.strictObject({
      id: submissionId,
      reason: z
        .string()
        .max(2000)
        .default("no reason given")
        .describe("For the record. The worker is not told."),
    }),
    output: SubmissionRecord,
    run: ({ queue }, { id, reason }) => queue.abandon(id, reason),
  }),
  operation({
    name: "prune_deliverables",
    summary:
      "Delete the zips of old submissions. Their results stay, but they cannot be rejudged. A contest keeps its final submissions.",
    access: "owner",
    command: "submissions prune",
    http: [{ method: "POST", url: "/v1/admin/prune" }],
    needs: ["zips", "project"],
    input: z.strictObject({
      older_than_days: z
        .number()
        .min(0)
        .max(100_000)
        .describe("Only those that ended at least this long ago."),
    }),
    output: z.object({ pruned: z.int() }),
    async run({ zips, project }, { older_than_days }) {
      const kept = project.terms.private_tests ? [...finalSubmissions(project.db).values()] : [];
      return { pruned: (await zips.prune(older_than_days, kept)).length };
    },
  }),
  operation({
    name: "show_queue",
    summary: "Show whether the queue is paused, how long it is, and which runners are connected.",
    access: "owner",
    command: "queue show",
    http: [{ method: "GET", url: "/v1/admin/queue" }],
    needs: ["queue", "submissions", "tasks"],
    input: z.strictObject({}),
    output: QueueView,
    run: queueView,
    inCollection: (context, { task }) => (task === undefined ? wholeQueueView(context) : undefined),
  }),
  setPaused("pause", true, "Start no more reviews. Uploads are still taken, and running reviews finish."),
  setPaused("resume", false, "Start reviews again."),
];
