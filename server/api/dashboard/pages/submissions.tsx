import type { VNode } from "preact";
import type { SubmissionOrder } from "../../../submissions/records.js";
import type { SubmissionRecord } from "../../../submissions/schemas.js";
import { STATUSES } from "../../../submissions/status.js";
import type { App } from "../../context.js";
import type { Page } from "../document.js";
import { resultCells, showsPasses } from "../figures/result.js";
import { SubmissionLink } from "../links.js";
import { Choice, Filters, type ListRequest, NextPage, sortingHeader, valueAt } from "../lists.js";
import { Badge, Heading, PAGE_ROWS, Passed, Prose, pathTo, Table, timeOf } from "../parts.js";
import { submissionsOf, WorkerName, workerNames } from "./standings.js";

export const StatusBadge = ({ submission }: { submission: SubmissionRecord }): VNode => (
  <Badge
    state={submission.voided ? "voided" : submission.waiting_for_owner ? "waiting" : submission.status}
  />
);

/** The figures come first, so that a phone shows them. */
export function SubmissionTable({
  app,
  submissions,
  header,
}: {
  app: App;
  submissions: SubmissionRecord[];
  header?: (heading: string) => VNode;
}): VNode {
  const terms = app.project.sheet.benchmark;
  const hasLayers = showsPasses(terms) && submissions.some(({ tests, base }) => tests?.total !== base?.total);
  const rows = submissions.map((submission) => ({
    Id: <SubmissionLink id={submission.submission_id} />,
    Worker: <WorkerName name={submission.worker} href={submissionsOf(submission.worker)} />,
    ...resultCells(terms, submission.voided ? {} : submission),
    ...(hasLayers && { "All tests": !submission.voided && <Passed counts={submission.tests} /> }),
    Status: [
      <StatusBadge submission={submission} />,
      submission.dry_run && <span class="soft"> dry run</span>,
    ],
    Created: <span class="soft">{timeOf(submission.created_at)}</span>,
    ...(submission.note && { Note: <Prose text={submission.note} most={100} /> }),
  }));
  return <Table header={header} rows={rows} />;
}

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
          <SubmissionTable
            app={app}
            submissions={items}
            header={sortingHeader(path, request, Object.keys(ORDERS))}
          />
        )}
        <NextPage path={path} request={request} cursor={next_cursor} />
      </section>
    </>
  );
  return { title, live: true, body };
}
