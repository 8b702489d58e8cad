import type { VNode } from "preact";
import { stringify } from "yaml";
import {
  answerCommand,
  isFinal,
  messagesOf,
  requireStep,
  type Step,
  type Stop,
  viewOf,
} from "../../../loops/index.js";
import { pageList } from "../../../support/paging.js";
import { dollars, plural, seconds, truncate } from "../../../support/text.js";
import type { App } from "../../context.js";
import type { Page } from "../document.js";
import { elapsedMs, Timeline } from "../figures/timeline.js";
import { Badge, Card, Heading, More, pathTo, timeOf } from "../parts.js";

const MESSAGES_SHOWN = 100;
const SHOWN_CHARACTERS = 50_000;

const clipped = (_key: unknown, value: unknown): unknown =>
  typeof value === "string" ? truncate(value, SHOWN_CHARACTERS) : value;

/** As YAML, in which long texts keep their lines. */
const Data = ({ value }: { value: unknown }): VNode => (
  <pre>{truncate(stringify(value ?? null, clipped, { lineWidth: 0 }), SHOWN_CHARACTERS)}</pre>
);

const Question = ({ stop }: { stop: Stop }): VNode => (
  <Card title={stop.question} aside={<Badge state="waiting" />}>
    <pre>{stop.document}</pre>
    <code>{answerCommand(stop)}</code>
  </Card>
);

async function progressOf(
  { engine: { journal }, benchmark, results }: App,
  id: string,
  step: Step,
): Promise<string> {
  if (step.failure) return step.failure.message;
  const { subject, origin } = journal.get(id);
  if (step.role === "measurer" && origin === "live" && subject && !benchmark.blocked()) {
    const { layers } = await benchmark.snapshot();
    const active = layers.reduce((sum, layer) => sum + layer.active, 0);
    const { lacking } = await results.summary(subject, layers);
    return `It has measured ${(active - lacking).toLocaleString("en-US")} of ${plural(active, "test")}.`;
  }
  const messages = messagesOf(journal.transcript(id, step.key));
  const last = messages.at(-1);
  return last
    ? `${plural(messages.length, "message")} so far. ${last.from}: ${truncate(last.text, 200)}`
    : "";
}

async function runningNotice(app: App, id: string, step: Step): Promise<VNode> {
  return (
    <p class="notice busy">
      <a href={pathTo("runs", id, step.key)}>{step.role}</a> has run for{" "}
      {seconds(elapsedMs(step, app.clock()))}. {await progressOf(app, id, step)}
    </p>
  );
}

export async function runPage(app: App, { id = "" }: { id?: string }): Promise<Page> {
  const { engine, submissions, clock } = app;
  const run = viewOf(engine.journal, id);
  const running = run.steps.filter(({ status }) => status === "running");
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
      {await Promise.all(running.map((step) => runningNotice(app, id, step)))}
      {run.stops.map((stop) => (
        <Question stop={stop} />
      ))}
      <Card title="Steps">
        <Timeline run={id} steps={run.steps} now={clock()} />
      </Card>
      <Card title="Output">
        <Data value={run.output} />
      </Card>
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
        <Question stop={stop} />
      ))}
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
  return { title: step.role, live: step.ended_tick === null && !isFinal(run), body };
}
