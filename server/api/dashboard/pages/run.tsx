import type { VNode } from "preact";
import { stringify } from "yaml";
import { answerCommand, isFinal, messagesOf, requireStep, viewOf } from "../../../loops/index.js";
import { pageList } from "../../../support/paging.js";
import { dollars, truncate } from "../../../support/text.js";
import type { App } from "../../context.js";
import type { Page } from "../document.js";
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

export function runPage({ engine, submissions }: App, { id = "" }: { id?: string }): Page {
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
      {run.stops.map((stop) => (
        <Card title={stop.question} aside={<Badge state="waiting" />}>
          <pre>{stop.document}</pre>
          <code>{answerCommand(stop)}</code>
        </Card>
      ))}
      <Card title="Steps">
        <Timeline run={id} steps={run.steps} />
      </Card>
      <Card title="Output">
        <Data value={run.output} />
      </Card>
    </>
  );
  return { title: id, live: !isFinal(run), body };
}

export function stepPage(
  { engine: { journal } }: App,
  request: { id?: string; step?: string; cursor?: number },
): Page {
  const { id = "", cursor } = request;
  const step = requireStep(journal, id, request.step ?? "");
  const { items, next_cursor } = pageList(messagesOf(journal.transcript(id, step.key)), {
    cursor,
    limit: MESSAGES_SHOWN,
  });

  const body = (
    <>
      <Heading title={step.role}>
        <Badge state={step.status} />
        <span class="soft">
          step {step.key} of <a href={pathTo("runs", id)}>{id}</a>
        </span>
      </Heading>
      {step.failure && <p class="notice bad">{step.failure.message}</p>}
      <div class="columns">
        <Card title="Input">
          <Data value={step.given ?? step.input} />
        </Card>
        <Card title="Output">
          <Data value={step.output} />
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
  return { title: step.role, live: step.status === "running", body };
}
