import type { VNode } from "preact";
import { waitingStops } from "../../../loops/index.js";
import { isClosed } from "../../../workers/budgets.js";
import type { Worker } from "../../../workers/workers.js";
import type { App } from "../../context.js";
import type { Page } from "../document.js";
import { Chart } from "../figures/chart.js";
import { Badge, Bar, Card, Facts, More, pathTo } from "../parts.js";
import { SubmissionTable } from "./submissions.js";

const WORKERS_SHOWN = 8;
const RESULTS_CHARTED = 30;
const SUBMISSIONS_SHOWN = 10;

export async function overviewPage(app: App, { cursor }: { cursor?: number }): Promise<Page> {
  const { benchmark, submissions, queue } = app;
  const blocked = benchmark.blocked();
  const layers = blocked ? undefined : (await benchmark.snapshot()).layers.filter(({ active }) => active > 0);
  const { queued = 0, reviewing = 0, tested = 0 } = submissions.countByStatus();
  const workers = app.workers.list({ cursor, limit: WORKERS_SHOWN });

  const body = (
    <>
      {blocked && <p class="notice bad">Blocked: {blocked}</p>}
      {waitingStops(app.engine.journal).map(({ run, question }) => (
        <p class="notice warn">
          <a href={pathTo("runs", run)}>{run}</a> waits for you: {question}
        </p>
      ))}
      <section>
        <Facts
          of={{
            Service: <Badge state={blocked ? "blocked" : queue.isPaused() ? "paused" : "open"} />,
            "Hidden tests": layers?.reduce((sum, { active }) => sum + active, 0).toLocaleString("en-US"),
            Layers: layers?.length,
            Tested: tested,
            "In review": reviewing,
            Queued: queued,
          }}
        />
      </section>
      <div class="columns">
        {workers.items.map((worker) => (
          <WorkerCard app={app} worker={worker} />
        ))}
      </div>
      <More path={pathTo()} cursor={workers.next_cursor} />
      <Card title="Latest submissions" aside={<a href={pathTo("submissions")}>all</a>}>
        <SubmissionTable submissions={submissions.list({ limit: SUBMISSIONS_SHOWN }).items} />
      </Card>
    </>
  );
  return { title: "Overview", live: true, body };
}

function WorkerCard({ app, worker: { name, token_sha256 } }: { app: App; worker: Worker }): VNode {
  const budget = app.budgets.of(name);
  const tested = app.submissions
    .list({ worker: name, status: "tested", limit: RESULTS_CHARTED })
    .items.reverse();
  const points = tested.flatMap(({ submission_id: label, tests, base }) =>
    tests ? { ...tests, label, base: base?.total, href: pathTo("submissions", label) } : [],
  );
  const aside = (
    <>
      <Badge state={token_sha256 === null ? "revoked" : isClosed(budget) ? "closed" : "open"} />
      <a class="soft" href={`${pathTo("submissions")}?worker=${encodeURIComponent(name)}`}>
        <Bar to={budget.counted / budget.max_submissions} tone="busy" />
        {budget.counted} of {budget.max_submissions} {budget.refills_daily ? "a day" : "used"},{" "}
        {budget.attempts_remaining} attempts left
      </a>
    </>
  );
  return (
    <Card title={name} aside={aside}>
      <Chart points={points} />
    </Card>
  );
}
