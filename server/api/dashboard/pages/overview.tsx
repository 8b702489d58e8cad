import { waitingStops } from "../../../loops/index.js";
import type { App } from "../../context.js";
import type { Page } from "../document.js";
import type { ListRequest } from "../lists.js";
import { Badge, Card, Facts, pathTo } from "../parts.js";
import { Standings } from "./standings.js";
import { SubmissionTable } from "./submissions.js";

const SUBMISSIONS_SHOWN = 10;

function serviceState({ benchmark, contest, queue }: App): string {
  if (benchmark.blocked()) return "blocked";
  if (queue.isPaused()) return "paused";
  return contest.closedAt() === null ? "open" : "closed";
}

export async function overviewPage(app: App, request: ListRequest): Promise<Page> {
  const { benchmark, submissions } = app;
  const blocked = benchmark.blocked();
  const layers = blocked ? undefined : (await benchmark.snapshot()).layers.filter(({ active }) => active > 0);
  const { queued = 0, reviewing = 0, tested = 0 } = submissions.countByStatus();

  const body = (
    <>
      {blocked && <p class="notice bad">Blocked: {blocked}</p>}
      {waitingStops(app.engine.journal).map(({ run, question }) => (
        <p class="notice warn">
          <a href={pathTo("runs", run)}>{run}</a> waits for you: {question}
        </p>
      ))}
      <Standings app={app} request={request} />
      <section id="service">
        <Facts
          of={{
            Service: (
              <>
                <span class="while-fresh">
                  <Badge state={serviceState(app)} />
                </span>
                <span class="while-stale">
                  <Badge state="no answer" tone="bad" />
                </span>
              </>
            ),
            "Hidden tests": layers?.reduce((sum, { active }) => sum + active, 0).toLocaleString("en-US"),
            Layers: layers?.length,
            Tested: tested,
            "In review": reviewing,
            Queued: queued,
          }}
        />
      </section>
      <Card title="Latest submissions" aside={<a href={pathTo("submissions")}>all</a>}>
        <SubmissionTable submissions={submissions.list({ limit: SUBMISSIONS_SHOWN }).items} />
      </Card>
    </>
  );
  return { title: "Overview", live: true, body };
}
