/** One test, and how every submission did on it. */
import type { VNode } from "preact";
import { testName } from "../../../../benchmark-store/snapshot.js";
import { type LayerTest, type Value } from "../../../../benchmark-store/test.js";
import { requireLayer } from "../../../benchmark/benchmark.js";
import { isAdded } from "../../../measure/repository/tests.js";
import type { StoredResult } from "../../../measure/results/schemas.js";
import { rejudgeKey } from "../../../review/rejudge.js";
import type { SubmissionOrder } from "../../../submissions/records.js";
import { Refusal } from "../../../support/refusal.js";
import { plural, quoted } from "../../../support/text.js";
import { isSuite } from "../../../task/kind.js";
import type { App } from "../../context.js";
import { keyOf } from "../../operations/results.js";
import type { Page } from "../document.js";
import { Failure } from "../figures/failure.js";
import { Excerpt, Pane, shortened, textOf } from "../figures/text.js";
import { SubmissionLink, TestLink, testPath, withQuery } from "../links.js";
import { type ListRequest, NextPage, sortingHeader, valueAt } from "../lists.js";
import { Badge, Card, Facts, figure, Heading, PAGE_ROWS, Prose, pathTo, Table } from "../parts.js";
import { submissionsOf, WorkerName } from "./standings.js";
import { StatusBadge } from "./submissions.js";
import { OutcomeBadge, TestState, TopicLink } from "./tests.js";

const VALUE_CHARACTERS = 200_000;

type TestRequest = Partial<Record<"id" | "test" | "submission" | "rejudged", string>> & ListRequest;

export async function testPage(app: App, request: TestRequest): Promise<Page> {
  const snapshot = await app.benchmark.snapshot();
  const layer = requireLayer(snapshot, request.id ?? "");
  const name = testName({ layer: layer.id, id: request.test ?? "" });
  const test = (await snapshot.find([name])).get(name);
  if (!test)
    throw new Refusal("not_found", `There is no test ${quoted(name)}.`, "Search for it under Tests.");
  const dispute = app.benchmark.disputes.statusOfTest(test);
  const terms = app.project.sheet.benchmark;

  const body = (
    <>
      <Heading title={name}>
        <TestState layer={layer} id={test.id} />
      </Heading>
      {request.submission && (await chosenResult(app, test, request.submission, Boolean(request.rejudged)))}
      <section>
        <Facts
          of={{
            Layer: <a href={pathTo("layers", layer.id)}>{layer.id}</a>,
            Topic: test.topic && <TopicLink topic={test.topic} />,
            "Derived from": test.derived_from?.map((parent) => [<TestLink name={parent} />, " "]),
            Files: test.files && plural(Object.keys(test.files).length, "file"),
            Dispute: dispute && (
              <a href={withQuery(pathTo("disputes"), { state: dispute })}>
                <Badge state={dispute} tone="warn" />
              </a>
            ),
          }}
        />
        {test.variation && <p>{test.variation}</p>}
        {!isSuite(terms) && (
          <div class="thirds">
            <Whole name="Input" value={test.input} />
            <Whole name="Expected" value={test.expected} />
          </div>
        )}
        {terms.repository && isAdded(test) && <Whole name="Source" value={test.input} />}
      </section>
      <Submissions app={app} test={test} request={request} />
    </>
  );
  return { title: name, body };
}

const Whole = ({ name, value }: { name: string; value?: Value }): VNode | null =>
  value === undefined ? null : <Pane name={name}>{shortened(textOf(value), VALUE_CHARACTERS)}</Pane>;

async function chosenResult(app: App, test: LayerTest, id: string, rejudged: boolean): Promise<VNode> {
  const measurement = keyOf({ id, rejudged });
  const [result] = await app.results.find(measurement, [test]);
  return (
    <Card
      id="result"
      title={rejudged ? "In the rejudge of" : "In submission"}
      aside={[<SubmissionLink id={id} />, <OutcomeBadge outcome={result?.outcome} />]}
    >
      {result && result.outcome !== "passed" && (
        <Failure app={app} measurement={measurement} test={test} result={result} />
      )}
    </Card>
  );
}

/** Results are stored packed, by submission. To sort by a column of theirs, a page would have to unpack them all. */
const ORDERS: Record<string, SubmissionOrder> = { Submission: "created", Worker: "worker", Status: "status" };

function Submissions({ app, test, request }: { app: App; test: LayerTest; request: TestRequest }): VNode {
  const path = pathTo("tests", test.layer);
  const { items, next_cursor } = app.submissions.search({
    by: valueAt(ORDERS, request.sort) ?? "created",
    ascending: request.order === "ascending",
    cursor: request.cursor,
    limit: PAGE_ROWS,
  });
  const runs = items
    .filter(({ dry_run }) => !dry_run)
    .map((submission) => {
      const id = submission.submission_id;
      return { submission, result: app.results.one(id, test), again: app.results.one(rejudgeKey(id), test) };
    });
  const inSuite = isSuite(app.project.sheet.benchmark);
  const rows = runs.map(({ submission, result, again }) => {
    const id = submission.submission_id;
    const linked = ({ outcome }: StoredResult, rejudged?: string) => (
      <a href={testPath(testName(test), { submission: id, rejudged })}>
        <OutcomeBadge outcome={outcome} />
      </a>
    );
    const answer = result?.answer ?? (inSuite ? undefined : app.results.answer(id, test)?.value);
    const metrics = Object.entries((result ?? again)?.metrics ?? {}).filter(([name]) => name !== "correct");
    const measured = metrics.map(([name, value]) => `${name} ${figure(value, 4)}`).join(", ");
    return {
      Submission: <SubmissionLink id={id} />,
      Outcome: result ? linked(result) : <OutcomeBadge />,
      ...(runs.some((run) => run.again) && { Rejudged: again && linked(again, "yes") }),
      Worker: <WorkerName name={submission.worker} href={submissionsOf(submission.worker)} />,
      Status: <StatusBadge submission={submission} />,
      ...(answer !== undefined && { Answer: <Excerpt value={answer} /> }),
      ...(measured && { Measured: <Prose text={measured} /> }),
    };
  });
  const outcomes = runs.flatMap(({ result }) => result?.outcome ?? []);
  const passes = outcomes.filter((outcome) => outcome === "passed").length;
  return (
    <Card
      id="submissions"
      title="How each submission did"
      aside={
        <span class="soft">{outcomes.length > 0 && `${passes} of these ${outcomes.length} passed`}</span>
      }
    >
      <Table rows={rows} header={sortingHeader(path, request, Object.keys(ORDERS), "#submissions")} />
      <NextPage path={path} request={request} cursor={next_cursor} anchor="#submissions" />
    </Card>
  );
}
