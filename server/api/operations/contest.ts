/** Closing a contest, its standings, and taking a result out of them. */
import { createReadStream, existsSync } from "node:fs";
import { Readable } from "node:stream";
import { z } from "zod";
import { standingsWithGaps } from "../../contest/gaps.js";
import { overallStandings, readTasks, type TaskReport } from "../../contest/overall.js";
import { Standings } from "../../contest/schemas.js";
import { competitorsOf } from "../../contest/standings.js";
import { standingsTable } from "../../contest/table.js";
import { SubmissionRecord, submissionId } from "../../submissions/schemas.js";
import { withLease } from "../../support/leases.js";
import { Refusal } from "../../support/refusal.js";
import { type Needing, operation, type ValidatorContext } from "../context.js";
import { CSV_TYPE, csvLine } from "./exports.js";

const NEEDS = ["project", "benchmark", "results", "measurer", "contest", "standings"] as const;

const Comparing = z.strictObject({
  against: z
    .string()
    .optional()
    .describe("Compare every row with this worker's. By default, with the row above."),
});

async function ofTask(context: Needing<(typeof NEEDS)[number]>, against?: string): Promise<Standings> {
  const { contest } = context;
  contest.settle();
  const found = context.standings();
  return {
    standings: await standingsWithGaps(context, found, against),
    closed_at: contest.closedAt(),
    measuring: found.unmeasured.length,
    published: contest.isPublished(),
  };
}

export const readTaskReports = ({
  catalog,
  workers,
  overall,
}: Needing<"catalog" | "workers" | "overall">): Promise<TaskReport[]> =>
  readTasks(catalog.list(), competitorsOf(workers, overall));

const hasFailedFinal = ({ results }: TaskReport): boolean =>
  results.some(({ reason }) => reason !== undefined);

/** A task measures its final submissions only while it is open, so those that have some to measure are opened. */
async function wakeFinals(
  { tasks, log }: ValidatorContext,
  reports: TaskReport[],
  { wait = false, retry = false } = {},
): Promise<void> {
  for (const { name } of reports.filter((task) => task.awaitsFinal || (retry && hasFailedFinal(task)))) {
    await withLease(tasks.acquire(name, "ready"), async ({ contest, finals }) => {
      contest.settle();
      if (retry) finals.retryFailed();
      if (wait) await finals.measureLeft();
    }).catch((error: unknown) => log.error({ err: error, task: name }, "the final cannot be measured"));
  }
}

const unmeasuredIn = (reports: TaskReport[]): number =>
  reports.reduce((sum, { unmeasured }) => sum + unmeasured, 0);

async function ofCollection(context: ValidatorContext, against?: string): Promise<Standings> {
  const { overall } = context;
  overall.settle();
  const tasks = await readTaskReports(context);
  await wakeFinals(context, tasks);
  return {
    standings: await overallStandings(tasks, against),
    closed_at: overall.closedAt(),
    measuring: unmeasuredIn(tasks),
    published: overall.isPublished(),
    tasks,
  };
}

const showStandings = operation({
  name: "show_standings",
  summary:
    "Rank the workers, and say which rows really differ. In a collection, leave out `task` for all tasks.",
  access: "owner",
  command: "standings show",
  http: [{ method: "GET", url: "/v1/admin/standings" }],
  readOnly: false, // so that the task is made ready, and measures what is left
  needs: NEEDS,
  input: Comparing,
  output: Standings,
  inCollection: (context, { task, against }) =>
    task === undefined ? ofCollection(context, against) : undefined,
  run: (context, { against }) => ofTask(context, against),
});

const csvOf = (standings: Standings): Readable =>
  Readable.from(
    standingsTable(standings).map((row) => csvLine(row)),
    { objectMode: false },
  );

const standingsCsv = operation({
  name: "standings_csv",
  summary: "Get the standings as CSV. Across a collection, there is a column for each task.",
  access: "owner",
  command: "standings csv",
  http: [{ method: "GET", url: "/v1/admin/standings.csv" }],
  produces: CSV_TYPE,
  needs: NEEDS,
  input: Comparing,
  output: z.instanceof(Readable),
  inCollection: (context, { task, against }) =>
    task === undefined ? ofCollection(context, against).then(csvOf) : undefined,
  run: (context, { against }) => ofTask(context, against).then(csvOf),
});

const setPublished = <const Verb extends string>(verb: Verb, published: boolean, summary: string) =>
  operation({
    name: `${verb}_standings`,
    summary,
    access: "owner",
    command: `standings ${verb}`,
    http: [{ method: "POST", url: `/v1/admin/standings/${verb}` }],
    needs: ["contest"],
    input: z.strictObject({}),
    output: z.object({ published: z.boolean() }),
    inCollection({ overall }, { task }) {
      if (task !== undefined) return undefined;
      overall.setPublished(published);
      return { published };
    },
    run({ contest }) {
      contest.setPublished(published);
      return { published };
    },
  });

const close = operation({
  name: "close",
  summary:
    "Close the contest now and for good. The final submissions are then measured on the private tests.",
  description: "Repeating it tries again the final submissions that could not be measured.",
  access: "owner",
  command: "close",
  http: [{ method: "POST", url: "/v1/admin/close" }],
  needs: ["contest", "finals", "standings"],
  input: z.strictObject({
    wait: z
      .boolean()
      .optional()
      .describe("Measure before answering. Otherwise `holdout serve` does so meanwhile."),
  }),
  output: Standings.pick({ closed_at: true, measuring: true }),
  async inCollection(context, { task, wait }) {
    if (task !== undefined) return undefined;
    context.overall.close();
    await wakeFinals(context, await readTaskReports(context), { wait, retry: true });
    return { closed_at: context.overall.closedAt(), measuring: unmeasuredIn(await readTaskReports(context)) };
  },
  async run({ contest, finals, standings }, { wait }) {
    contest.close();
    finals.retryFailed();
    if (wait) await finals.measureLeft();
    return { closed_at: contest.closedAt(), measuring: standings().unmeasured.length };
  },
});

const voidSubmission = operation({
  name: "void_submission",
  summary:
    "Take a result out of the standings, for good. It stays on the record, and its budget stays spent.",
  access: "owner",
  command: "submissions void <id>",
  http: [{ method: "POST", url: "/v1/admin/submissions/:id/void" }],
  needs: ["entries"],
  input: z.strictObject({
    id: submissionId,
    reason: z.string().trim().min(1).max(2000).describe("For the record. The worker is not told why."),
  }),
  output: SubmissionRecord,
  run: ({ entries }, { id, reason }) => entries.void(id, reason),
});

const downloadDeliverable = operation({
  name: "download_deliverable",
  summary: "Get a submission's zip or patch, as it was uploaded.",
  access: "owner",
  command: "submissions download <id>",
  http: [{ method: "GET", url: "/v1/admin/submissions/:id/deliverable" }],
  produces: "application/octet-stream",
  needs: ["submissions"],
  input: z.strictObject({ id: submissionId }),
  output: z.instanceof(Readable),
  run({ submissions }, { id }) {
    const file = submissions.zipPath(submissions.get(id));
    if (existsSync(file)) return createReadStream(file);
    throw new Refusal(
      "not_found",
      `The deliverable of ${id} is not kept.`,
      "Dry runs, refused uploads and pruned submissions have none.",
    );
  },
});

export const contestOperations = [
  close,
  showStandings,
  standingsCsv,
  setPublished("publish", true, "Let workers see the standings through `query`, from now on."),
  setPublished("withdraw", false, "Hide the standings from workers again."),
  voidSubmission,
  downloadDeliverable,
];
