import type { VNode } from "preact";
import type { SubmissionRecord } from "../../../submissions/schemas.js";
import type { App } from "../../context.js";
import type { Page } from "../document.js";
import { Badge, Heading, More, PAGE_ROWS, Passed, Prose, pathTo, Table, timeOf } from "../parts.js";

export const StatusBadge = ({ submission }: { submission: SubmissionRecord }): VNode => (
  <Badge state={submission.waiting_for_owner ? "waiting" : submission.status} />
);

export const SubmissionTable = ({ submissions }: { submissions: SubmissionRecord[] }): VNode => (
  <Table
    rows={submissions.map((submission) => ({
      Submission: <a href={pathTo("submissions", submission.submission_id)}>{submission.submission_id}</a>,
      Worker: submission.worker,
      Status: <StatusBadge submission={submission} />,
      "All tests": submission.dry_run ? (
        <span class="soft">dry run</span>
      ) : (
        <Passed counts={submission.tests} />
      ),
      "Base layer": <Passed counts={submission.base} />,
      ...(submissions.some(({ score }) => score !== undefined) && { Score: submission.score?.toString() }),
      Created: <span class="soft">{timeOf(submission.created_at)}</span>,
      Note: <Prose text={submission.note} most={100} />,
    }))}
  />
);

export function submissionsPage(app: App, { worker, cursor }: { worker?: string; cursor?: number }): Page {
  const { items, next_cursor } = app.submissions.list({ worker, cursor, limit: PAGE_ROWS });
  const title = worker ? `Submissions of ${worker}` : "Submissions";
  const body = (
    <>
      <Heading title={title} />
      <section>
        <SubmissionTable submissions={items} />
        <More path={pathTo("submissions")} cursor={next_cursor} query={worker ? { worker } : {}} />
      </section>
    </>
  );
  return { title, live: true, body };
}
