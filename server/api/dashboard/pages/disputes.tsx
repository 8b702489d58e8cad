/** The tests that may be wrong. Deciding one changes the benchmark, so that is left to the command line. */
import type { VNode } from "preact";
import type { Dispute } from "../../../benchmark/disputes.js";
import type { App } from "../../context.js";
import type { Page } from "../document.js";
import { Pane, shortened } from "../figures/text.js";
import { SourceLink, TestLink, taskOption, withQuery } from "../links.js";
import { Badge, Card, Heading, More, PAGE_ROWS, pathTo, timeOf } from "../parts.js";

const STATES = ["open", "upheld", "dismissed"] as const;
const PANE_CHARACTERS = 4000;

export function disputesPage(app: App, { state, cursor }: { state?: string; cursor?: number }): Page {
  const status = STATES.find((each) => each === state) ?? "open";
  const { items, next_cursor } = app.benchmark.disputes.list({ status, cursor, limit: PAGE_ROWS });
  const body = (
    <>
      <Heading title="Disputes">
        {STATES.map((each) =>
          each === status ? (
            <strong>{each}</strong>
          ) : (
            <a href={withQuery(pathTo("disputes"), { state: each })}>{each}</a>
          ),
        )}
      </Heading>
      {items.length === 0 && (
        <p class="soft">No dispute is {status}. A review raises one when a test may be wrong.</p>
      )}
      {items.map((dispute) => (
        <DisputeCard app={app} dispute={dispute} />
      ))}
      <More path={pathTo("disputes")} cursor={next_cursor} query={{ state: status }} />
    </>
  );
  return { title: "Disputes", body };
}

function DisputeCard({ app, dispute }: { app: App; dispute: Dispute }): VNode {
  const { id, status, test, raised_by, submission_id, reason, input, answers, decided_at } = dispute;
  const command = (verb: string) => <code>{`holdout admin disputes ${verb} ${id}${taskOption(app)}`}</code>;
  const aside = (
    <>
      <Badge state={status} tone={status === "open" ? "warn" : "soft"} />
      {test ? <TestLink name={test} /> : "a proposed test"}
      <span class="soft">
        raised by {raised_by} in <SourceLink app={app} id={submission_id} />, {timeOf(dispute.created_at)}
      </span>
    </>
  );
  return (
    <Card id={id} title={id} aside={aside}>
      <p>{reason}</p>
      <div class="thirds">
        <Pane name="Input">{shortened(input, PANE_CHARACTERS)}</Pane>
        {answers.map(({ by, answer }) => (
          <Pane name={`Answer: ${by}`}>{shortened(answer, PANE_CHARACTERS)}</Pane>
        ))}
      </div>
      <p class="soft">
        {decided_at ? (
          `Decided on ${timeOf(decided_at)}. ${dispute.decision_reason ?? ""}`
        ) : (
          <>
            If the test is wrong, run {command("uphold")}. If it is right, run {command("dismiss")}.
          </>
        )}
      </p>
    </Card>
  );
}
