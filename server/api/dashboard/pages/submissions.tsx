import type { VNode } from "preact";
import type { SubmissionOrder } from "../../../submissions/records.js";
import type { SubmissionRecord } from "../../../submissions/schemas.js";
import { STATUSES } from "../../../submissions/status.js";
import type { App } from "../../context.js";
import type { Page } from "../document.js";
import { Choice, Filters, type ListRequest, NextPage, sortingHeader, valueAt } from "../lists.js";
import { Badge, Heading, PAGE_ROWS, Passed, Prose, pathTo, Table, timeOf } from "../parts.js";
import { figure, submissionsOf, WorkerName, workerNames } from "./standings.js";

export const StatusBadge = ({ submission }: { submission: SubmissionRecord }): VNode => (
  <Badge
    state={submission.voided ? "voided" : submission.waiting_for_owner ? "waiting" : submission.status}
  />
);

/** The figures come first, so that a phone shows them. */
export const SubmissionTable = ({
  submissions,
  header,
}: {
  submissions: SubmissionRecord[];
  header?: (heading: string) => VNode;
}): VNode => (
  <Table
    header={header}
    rows={submissions.map((submission) => ({
      Id: <a href={pathTo("submissions", submission.submission_id)}>{submission.submission_id}</a>,
      Worker: <WorkerName name={submission.worker} href={submissionsOf(submission.worker)} />,
      ...(submissions.some(({ score }) => score !== undefined) && { Score: figure(submission.score) }),
      "Base layer": <Passed counts={submission.base} />,
      "All tests": submission.dry_run ? (
        <span class="soft">dry run</span>
      ) : (
        <Passed counts={submission.tests} />
      ),
      Status: <StatusBadge submission={submission} />,
      Created: <span class="soft">{timeOf(submission.created_at)}</span>,
      Note: <Prose text={submission.note} most={100} />,
    }))}
  />
);

const ORDERS: Record<string, SubmissionOrder> = {
  Id: "created",
  Worker: "worker",
  Score: "score",
  "Base layer": "base",
  "All tests": "tests",
  Status: "status",
  Created: "created",
};

export function submissionsPage(app: App, request: ListRequest): Page {
  const { worker, status, search, cursor } = request;
  const path = pathTo("submissions");
  const { items, next_cursor } = app.submissions.search({
    worker,
    status,
    text: search?.trim(),
    by: valueAt(ORDERS, request.sort) ?? "created",
    ascending: request.order === "ascending",
    cursor,
    limit: PAGE_ROWS,
  });
  const title = worker ? `Submissions of ${worker}` : "Submissions";
  const body = (
    <>
      <Heading title={title} />
      <section>
        <Filters path={path} request={request} label="Id or note">
          <Choice name="worker" of={workerNames(app)} value={worker} />
          <Choice name="status" of={STATUSES} value={status} />
        </Filters>
        {items.length === 0 && (worker || status || search) ? (
          <p class="soft">No submission matches.</p>
        ) : (
          <SubmissionTable submissions={items} header={sortingHeader(path, request, Object.keys(ORDERS))} />
        )}
        <NextPage path={path} request={request} cursor={next_cursor} />
      </section>
    </>
  );
  return { title, live: true, body };
}
