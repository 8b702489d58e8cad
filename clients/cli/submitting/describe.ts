import type { Counts } from "../../../server/submissions/schemas.js";
import { isFinal, type QueryReply, type Submission } from "../../sdk/index.js";
import { table } from "../output.js";
import { standingsLines } from "./standings.js";

export const passedOf = ({ passed, total }: Counts): string => `${passed} of ${total}`;

/** One line: the status, and the counts if there are any. */
export function headline({
  submission_id,
  status,
  tests,
  base,
  examples,
  resolved,
  score,
}: Submission): string {
  const parts = [`${submission_id}: ${status}`];
  if (resolved !== undefined) parts.push(resolved ? "resolved" : "not resolved");
  if (score !== undefined) parts.push(score === null ? "no score" : `score ${score}`);
  if (tests && (typeof score !== "number" || tests.failed > 0)) parts.push(`${passedOf(tests)} tests passed`);
  if (base && base.total !== tests?.total) parts.push(`${passedOf(base)} in the base layer`);
  if (examples?.total) parts.push(`${passedOf(examples)} public examples passed`);
  return parts.join(", ");
}

export function describeSubmission(submission: Submission): string {
  const { submission_id, status, reason, feedback } = submission;
  const next = !isFinal(status) && `Follow it with: holdout status ${submission_id} --wait`;
  return [headline(submission), reason, feedback?.trimEnd(), next].filter(Boolean).join("\n\n");
}

export function describeStatus({ service, submission, submissions = [], ...contest }: QueryReply): string {
  const budget = `The service is ${service.state}. ${service.remaining} of ${service.max_submissions} submissions remain.`;
  if (submission) return `${describeSubmission(submission)}\n\n${budget}`;
  const rows = submissions.map(
    ({ submission_id, status, resolved, created_at, tests, base, score, note }) => ({
      id: submission_id,
      status: resolved === undefined ? status : `${status}, ${resolved ? "resolved" : "not resolved"}`,
      ...(submissions.some((each) => each.score !== undefined) && { score }),
      tests: tests && passedOf(tests),
      base: base && passedOf(base),
      created: created_at.replace(/\.\d+/, ""),
      note,
    }),
  );
  return [budget, table(rows, "Nothing has been submitted yet."), ...describeContest(contest)].join("\n\n");
}

const FINAL_RULE =
  "After the close, private tests rank your last valid submission, or the one that you name with `holdout choose ID`.";

function describeContest({ contest, standings, overall_standings }: Partial<QueryReply>): string[] {
  const { closed_at, closes_at, private_tests, final_submission_id } = contest ?? {};
  return [
    closed_at ? `The contest closed at ${closed_at}.` : closes_at && `The contest closes at ${closes_at}.`,
    private_tests && !closed_at && FINAL_RULE,
    private_tests && final_submission_id && `Your final submission is ${final_submission_id}.`,
    ...[standings, overall_standings].map((rows) => rows && standingsLines(rows)),
  ].filter((text) => typeof text === "string");
}
