import type { VNode } from "preact";
import { stringify } from "yaml";
import { isFinal, messagesOf, requireStep, viewOf } from "../../../loops/index.js";
import { pageList } from "../../../support/paging.js";
import { dollars, truncate } from "../../../support/text.js";
import type { App } from "../../context.js";
import type { Page } from "../document.js";
import { activityOf, Question, runningNotice } from "../figures/activity.js";
import { Timeline } from "../figures/timeline.js";
import { Badge, Card, Heading, More, pathTo, timeOf } from "../parts.js";

const MESSAGES_SHOWN = 100;
const SHOWN_CHARACTERS = 50_000;

const clipped = (_key: unknown, value: unknown): unknown =>
  typeof value === "string" ? truncate(value, SHOWN_CHARACTERS) : value;

/** As YAML, in which long texts keep their lines. */
const Data = ({ value }: { value: unknown }): VNode => (
  <pre>{truncate(stringify(value ?? null, clipped, { lineWidth: 0 }), SHOWN_CHARACTERS)}</pre>
);

export async function runPage(app: App, { id = "" }: { id?: string }): Promise<Page> {
  const { engine, submissions, clock } = app;
  const run = viewOf(engine.journal, id);
  const body = (
    <>
      <Heading title={id}>
        <Badge state={run.status} />
        <span class="soft">
          {run.loop}, {timeOf(run.started_at)}, {dollars(run.usage.cost_usd)}
        </span>
        {run.subject && submissions.find(run.subject) && (
          <a href={pathTo("submissions", run.subject)}>{run.subject}</a>
        )}
      </Heading>
      {run.failure && <p class="notice bad">{`${run.failure.kind}: ${run.failure.message}`}</p>}
      {await activityOf(app, id)}
      <Card title="Steps">
        <Timeline run={id} steps={run.steps} now={clock()} />
      </Card>
      {run.output != null && (
        <Card title="Output">
          <Data value={run.output} />
        </Card>
      )}
    </>
  );
  return { title: id, live: !isFinal(run), body };
}

export async function stepPage(
  app: App,
  request: { id?: string; step?: string; cursor?: number },
): Promise<Page> {
  const { journal } = app.engine;
  const { id = "", cursor } = request;
  const step = requireStep(journal, id, request.step ?? "");
  const { items, next_cursor } = pageList(messagesOf(journal.transcript(id, step.key)), {
    cursor,
    limit: MESSAGES_SHOWN,
  });
  const run = viewOf(journal, id);
  const stops = run.stops.filter((stop) => stop.step === step.key);
  const isLive = step.ended_tick === null && !isFinal(run);

  const body = (
    <>
      <Heading title={step.role}>
        <Badge state={step.status} />
        <span class="soft">
          step {step.key} of <a href={pathTo("runs", id)}>{id}</a>
        </span>
      </Heading>
      {step.status === "running"
        ? await runningNotice(app, id, step)
        : step.failure && <p class="notice bad">{step.failure.message}</p>}
      {stops.map((stop) => (
        <Question app={app} stop={stop} />
      ))}
      <div class="columns">
        <Card title="Input">
          <Data value={step.given ?? step.input} />
        </Card>
        <Card title="Output">
          {step.output == null ? (
            <p class="soft">There is none{isLive && " yet"}.</p>
          ) : (
            <Data value={step.output} />
          )}
        </Card>
      </div>
      {items.length > 0 && (
        <Card title="Transcript">
          {items.map(({ from, text }) => (
            <div>
              <small class="soft">{from}</small>
              <pre>{truncate(text, SHOWN_CHARACTERS)}</pre>
            </div>
          ))}
          <More path={pathTo("runs", id, step.key)} cursor={next_cursor} />
        </Card>
      )}
    </>
  );
  return { title: step.role, live: isLive, body };
}
