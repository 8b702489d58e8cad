/** What a run is doing at this moment: the steps that run, and the questions that wait. */
import type { VNode } from "preact";
import { countActive } from "../../../../benchmark-store/layer.js";
import { answerCommand, messagesOf, type Step, type Stop, viewOf } from "../../../loops/index.js";
import { plural, seconds, truncate } from "../../../support/text.js";
import type { App } from "../../context.js";
import { Card, pathTo, whole } from "../parts.js";
import { elapsedMs } from "./timeline.js";

export const Question = ({ app, stop }: { app: App; stop: Stop }): VNode => (
  <Card title="It waits for your answer">
    <p>{stop.question}</p>
    <pre>{stop.document}</pre>
    <p class="soft">
      In the {app.home.collection ? "task" : "project"}'s folder, run <code>{answerCommand(stop)}</code>
    </p>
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
    const active = countActive(layers);
    const { lacking } = await results.summary(subject, layers);
    return `It has measured ${whole(active - lacking)} of ${plural(active, "test")}.`;
  }
  const messages = messagesOf(journal.transcript(id, step.key));
  const last = messages.at(-1);
  return last
    ? `${plural(messages.length, "message")} so far. ${last.from}: ${truncate(last.text, 200)}`
    : "";
}

/** `lead` says whose step it is, on a page that is about many. */
export async function runningNotice(app: App, id: string, step: Step, lead?: VNode): Promise<VNode> {
  return (
    <p class="notice busy">
      {lead}
      <a href={pathTo("runs", id, step.key)}>{step.role}</a> has run for{" "}
      {seconds(elapsedMs(step, app.clock()))}. {await progressOf(app, id, step)}
    </p>
  );
}

export function runningNotices(app: App, id: string, lead?: VNode): Promise<VNode[]> {
  const running = app.engine.journal.steps(id).filter(({ status }) => status === "running");
  return Promise.all(running.map((step) => runningNotice(app, id, step, lead)));
}

export async function activityOf(app: App, id: string): Promise<VNode[]> {
  const questions = viewOf(app.engine.journal, id).stops.map((stop) => <Question app={app} stop={stop} />);
  return [...(await runningNotices(app, id)), ...questions];
}
