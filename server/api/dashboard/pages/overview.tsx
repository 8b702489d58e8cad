import type { VNode } from "preact";
import { countActive } from "../../../../benchmark-store/layer.js";
import { waitingStops } from "../../../loops/index.js";
import { reviewRunId } from "../../../review/runs.js";
import { latestFindings } from "../../../setup/probe/findings.js";
import type { App } from "../../context.js";
import type { Page } from "../document.js";
import { runningNotices } from "../figures/activity.js";
import { SubmissionLink, withQuery } from "../links.js";
import type { ListRequest } from "../lists.js";
import { Badge, Card, Facts, pathTo, timeOf, whole } from "../parts.js";
import { ProbeBadge } from "./probe.js";
import { standingsCards } from "./standings.js";
import { SubmissionTable } from "./submissions.js";

const SUBMISSIONS_SHOWN = 10;
const REVIEWS_SHOWN = 5;
const DISPUTES_COUNTED = 99;

function serviceState({ benchmark, contest, queue }: App): string {
  if (benchmark.blocked()) return "blocked";
  if (queue.isPaused()) return "paused";
  return contest.closedAt() === null ? "open" : "closed";
}

async function nowCard(app: App): Promise<VNode> {
  const { benchmark, submissions, contest, project } = app;
  const layers = benchmark.blocked() ? undefined : (await benchmark.snapshot()).layers;
  const counts = submissions.countByStatus();
  const inStatus = (status: keyof typeof counts): VNode => (
    <a href={withQuery(pathTo("submissions"), { status })}>{whole(counts[status] ?? 0)}</a>
  );
  const disputes = benchmark.disputes.list({ status: "open", limit: DISPUTES_COUNTED });
  const probed = latestFindings(project);
  const [closedAt, closesAt] = [contest.closedAt(), contest.closesAt];
  const running = submissions
    .list({ status: "reviewing", limit: REVIEWS_SHOWN })
    .items.map(({ submission_id: id }) =>
      runningNotices(
        app,
        reviewRunId(id),
        <>
          <SubmissionLink id={id} />:{" "}
        </>,
      ),
    );

  const state = [
    <span class="while-fresh">
      <Badge state={serviceState(app)} />
    </span>,
    <span class="while-stale">
      <Badge state="no answer" tone="bad" />
    </span>,
  ];
  return (
    <Card id="service" title="Service" aside={state}>
      <Facts
        of={{
          "In review": inStatus("reviewing"),
          Queued: inStatus("queued"),
          Tested: inStatus("tested"),
          "Hidden tests": layers && <a href={pathTo("tests")}>{whole(countActive(layers))}</a>,
          "Open disputes": (
            <a href={pathTo("disputes")} class={disputes.items.length > 0 ? "warn" : undefined}>
              {`${disputes.items.length}${disputes.next_cursor === null ? "" : "+"}`}
            </a>
          ),
          Probe: (
            <a href={pathTo("probe")}>{probed ? <ProbeBadge ok={probed.ok} /> : <Badge state="not run" />}</a>
          ),
        }}
      />
      {closedAt && <p class="soft">It closed on {timeOf(closedAt)}.</p>}
      {!closedAt && closesAt && <p class="soft">It closes on {timeOf(closesAt)}.</p>}
      {await Promise.all(running)}
    </Card>
  );
}

export async function overviewPage(app: App, request: ListRequest): Promise<Page> {
  const blocked = app.benchmark.blocked();
  const { table, chart } = standingsCards(app, request);
  const body = (
    <>
      {blocked && <p class="notice bad">Blocked: {blocked}</p>}
      {waitingStops(app.engine.journal).map(({ run, question }) => (
        <p class="notice warn">
          <a href={pathTo("runs", run)}>{run}</a> waits for you: {question}
        </p>
      ))}
      {table}
      <div class="with-margin">
        {chart}
        {await nowCard(app)}
      </div>
      <Card title="Latest submissions" aside={<a href={pathTo("submissions")}>all</a>}>
        <SubmissionTable app={app} submissions={app.submissions.list({ limit: SUBMISSIONS_SHOWN }).items} />
      </Card>
    </>
  );
  return { title: "Overview", live: true, body };
}
