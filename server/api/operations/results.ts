/** The owner's view of results, test by test. None of it is for workers. */
import { z } from "zod";
import { testName } from "../../../benchmark-store/snapshot.js";
import { valueText } from "../../../benchmark-store/test.js";
import type { ResultFilter } from "../../measure/results/results.js";
import { StoredResult, Summary } from "../../measure/results/schemas.js";
import { Rejudged, rejudgeKey } from "../../review/rejudge.js";
import { ReviewReport } from "../../review/report.js";
import { SubmissionRecord, submissionId } from "../../submissions/schemas.js";
import { compareScores } from "../../support/compare.js";
import { nextCursor, type PageRequest, pageFields } from "../../support/paging.js";
import { truncate } from "../../support/text.js";
import { type App, type Needing, operation } from "../context.js";

const SHOWN_CHARACTERS = 4000;

export const TestOutcome = StoredResult.extend({
  passed: z.boolean(),
  input: z.string().describe(`As text, up to ${SHOWN_CHARACTERS} characters.`),
  expected: z.string().optional(),
});

const ResultPage = z.object({ results: z.array(TestOutcome), next_cursor: nextCursor });

export const measurementFields = {
  id: submissionId,
  rejudged: z.boolean().optional().describe("The latest rejudging, instead of the review."),
};

export const keyOf = ({ id, rejudged }: { id: string; rejudged?: boolean }): string =>
  rejudged ? rejudgeKey(id) : id;

async function resultPage(
  { benchmark, results }: Pick<App, "benchmark" | "results">,
  key: string,
  request: PageRequest & ResultFilter,
): Promise<z.infer<typeof ResultPage>> {
  const snapshot = await benchmark.snapshot();
  const { items, next_cursor } = await results.list(key, snapshot.layers, request);
  const tests = await snapshot.find(items.map(testName));
  const outcomeOf = (result: StoredResult): z.infer<typeof TestOutcome> => {
    const { input = "", expected } = tests.get(testName(result)) ?? {};
    const [shownInput = "", shownExpected] = [input, expected].map(
      (value) => value && truncate(valueText(value), SHOWN_CHARACTERS),
    );
    return { ...result, passed: result.outcome === "passed", input: shownInput, expected: shownExpected };
  };
  return { results: items.map(outcomeOf), next_cursor };
}

const showSubmission = operation({
  name: "show_submission",
  summary: "Show everything about a submission: its review's steps, and results by layer, topic and test.",
  access: "owner",
  command: "submissions show <id>",
  http: [{ method: "GET", url: "/v1/admin/submissions/:id" }],
  needs: ["reservations", "submissions", "reviewer", "sealing", "benchmark", "results"],
  input: z.strictObject({ id: submissionId, ...pageFields }),
  output: SubmissionRecord.extend({
    sealed_output: z
      .string()
      .optional()
      .describe("What its install and the public examples printed, if that was sealed."),
    review: ReviewReport.nullable(),
    summary: Summary.nullable().describe("Over today's active tests. Null while the service is blocked."),
    ...ResultPage.shape,
  }),
  async run(context, { id, ...request }) {
    const { reservations, submissions, reviewer, sealing, benchmark, results } = context;
    reservations.expireDue();
    const known = {
      ...submissions.get(id),
      sealed_output: sealing.outputOf(id),
      review: reviewer.report(id),
    };
    if (benchmark.blocked()) return { ...known, summary: null, results: [], next_cursor: null };
    const summary = await results.summary(id, (await benchmark.snapshot()).layers);
    return { ...known, summary, ...(await resultPage(context, id, request)) };
  },
});

const listResults = operation({
  name: "list_results",
  summary: "List a submission's results test by test, with input, expected and actual.",
  access: "owner",
  command: "submissions results <id>",
  columns: ["layer", "id", "topic", "outcome", "input", "expected", "output", "stderr"],
  http: [{ method: "GET", url: "/v1/admin/submissions/:id/results" }],
  needs: ["submissions", "benchmark", "results"],
  input: z.strictObject({
    ...measurementFields,
    failing: z.boolean().optional().describe("Only the tests that failed."),
    layer: z.string().optional().describe("Only this layer's."),
    topic: z.string().optional().describe("Only this topic's."),
    ...pageFields,
  }),
  output: ResultPage,
  run(context, request) {
    context.submissions.get(request.id);
    return resultPage(context, keyOf(request), request);
  },
});

const rejudge = operation({
  name: "rejudge_submission",
  summary: "Measure a submission again on today's benchmark. It is free, and the published result stands.",
  access: "owner",
  command: "submissions rejudge <id>",
  http: [{ method: "POST", url: "/v1/admin/submissions/:id/rejudge" }],
  needs: ["reviewer", "audit"],
  input: z.strictObject({ id: submissionId }),
  output: Rejudged,
  run: (context, { id }) => rejudgeOnRecord(context, id),
});

const rejudgeAll = operation({
  name: "rejudge_all",
  summary: "Measure every tested submission again on today's benchmark, and rank them.",
  access: "owner",
  command: "submissions rejudge-all",
  columns: ["submission_id", "worker", "resolved", "score", "tests", "base", "revision", "reason"],
  http: [{ method: "POST", url: "/v1/admin/rejudge" }],
  needs: ["submissions", "reviewer", "audit"],
  input: z.strictObject({ worker: z.string().optional().describe("Only this worker's.") }),
  output: z.object({ submissions: z.array(Rejudged.omit({ summary: true })).describe("Best first.") }),
  async run(context, { worker }) {
    const tested = context.submissions.all({ worker, status: "tested" });
    const rejudged: Omit<Rejudged, "summary">[] = [];
    for await (const { submission_id, pruned, voided } of tested) {
      if (!pruned && !voided) rejudged.unshift(await rejudgeOnRecord(context, submission_id));
    }
    return {
      submissions: rejudged.sort(
        (a, b) =>
          compareScores(a.score_better ?? "higher", a.score, b.score) ||
          (b.tests?.passed ?? -1) - (a.tests?.passed ?? -1),
      ),
    };
  },
});

export const resultOperations = [showSubmission, listResults, rejudge, rejudgeAll];

async function rejudgeOnRecord(
  { reviewer, audit, caller }: Needing<"reviewer" | "audit">,
  id: string,
): Promise<Rejudged> {
  const rejudged = await reviewer.rejudge(id);
  const { benchmark_commit, tests, base, score } = rejudged;
  const { passed, total } = tests ?? {};
  const details = { benchmark_commit, passed, total, base_passed: base?.passed, score };
  audit.append({ type: "submission.rejudged", actor: caller.name, subject: id, details });
  return rejudged;
}
