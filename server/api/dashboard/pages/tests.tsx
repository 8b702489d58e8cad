/** The list of tests, with its search. */
import type { VNode } from "preact";
import { countActive, isActive, isRetired } from "../../../../benchmark-store/layer.js";
import { testName } from "../../../../benchmark-store/snapshot.js";
import { requireLayer } from "../../../benchmark/benchmark.js";
import type { Layer, Snapshot } from "../../../benchmark/types.js";
import { OUTCOMES, type Outcome } from "../../../measure/outcome.js";
import { truncate } from "../../../support/text.js";
import { isSuite } from "../../../task/kind.js";
import type { App } from "../../context.js";
import { keyOf } from "../../operations/results.js";
import type { Page } from "../document.js";
import { Excerpt } from "../figures/text.js";
import { queryOf, TestLink, withQuery } from "../links.js";
import { Choice, SortOrder, sortingHeader } from "../lists.js";
import { Badge, Heading, More, Prose, pathTo, Table, whole } from "../parts.js";
import { type FoundTest, findTests, SORT_KEYS, type TestSearch } from "../test-search.js";

const TOPICS_OFFERED = 200;

export async function testsPage(app: App, request: TestSearch & { cursor?: number }): Promise<Page> {
  const { q, layer, topic, outcome, rejudged, sort, order, cursor } = request;
  const snapshot = await app.benchmark.snapshot();
  const latest = app.submissions.list({ status: "tested", limit: 1 }).items[0]?.submission_id;
  const submission = request.submission ? app.submissions.get(request.submission).submission_id : latest;
  const search: TestSearch = queryOf({ q, layer, topic, submission, rejudged, outcome, sort, order });
  const key = keyOf({ id: submission ?? "", rejudged: Boolean(rejudged) });
  const { items, next_cursor } = await findTests(app, snapshot, key, search, cursor);
  // Every topic has a count in the totals of a measurement, which are quicker to read than the tests.
  const entire = snapshot.layers.map((each) => ({ ...each, retiredIds: new Set<string>() }));
  const topics = (await app.results.summary(key, entire)).topics.flatMap((group) => group.topic ?? []);

  const body = (
    <>
      <Heading title="Tests">
        <span class="soft">{whole(countActive(snapshot.layers))} active</span>
      </Heading>
      <section>
        <form class="filters" action={pathTo("tests")}>
          <label>
            Id, input or answer <input type="search" name="q" value={q} />
          </label>
          <label>
            Layer <Choice name="layer" value={layer} of={snapshot.layers.map(({ id }) => id)} />
          </label>
          <label>
            Topic <input name="topic" value={topic} list="topics" />
          </label>
          <datalist id="topics">
            {topics.slice(0, TOPICS_OFFERED).map((name) => (
              <option value={name} />
            ))}
          </datalist>
          <label>
            Outcome <Choice name="outcome" value={outcome} of={["failed", ...OUTCOMES]} />
          </label>
          <label>
            In {rejudged ? "the rejudge of" : "submission"} <input name="submission" value={submission} />
          </label>
          {rejudged && <input type="hidden" name="rejudged" value={rejudged} />}
          <SortOrder request={request} />
          <button type="submit">Search</button>
        </form>
      </section>
      <section>
        <TestTable
          app={app}
          snapshot={snapshot}
          found={items}
          search={search}
          header={sortingHeader(pathTo("tests"), search, Object.keys(SORT_KEYS))}
        />
        <More path={pathTo("tests")} cursor={next_cursor} query={queryOf(search)} />
      </section>
    </>
  );
  return { title: "Tests", body };
}

export const OutcomeBadge = ({ outcome }: { outcome?: Outcome }): VNode =>
  outcome ? (
    <Badge state={outcome} tone={outcome === "passed" ? "good" : "bad"} />
  ) : (
    <span class="soft">not run</span>
  );

/** Nothing for a test that counts. */
export const TestState = ({ layer, id }: { layer: Layer; id: string }): VNode | null =>
  isActive(layer, id) ? null : <Badge state={isRetired(layer, id) ? "retired" : "disputed"} />;

export function TestTable({
  app,
  snapshot,
  found,
  search: { q, submission, rejudged } = {},
  header,
}: {
  app: App;
  snapshot: Snapshot;
  found: FoundTest[];
  search?: TestSearch;
  header?: (heading: string) => VNode;
}): VNode {
  const rows = found.map(({ test, outcome }) => ({
    Test: (
      <>
        <TestLink name={testName(test)} query={{ submission: outcome && submission, rejudged }} />{" "}
        <TestState layer={requireLayer(snapshot, test.layer)} id={test.id} />
      </>
    ),
    ...(submission && { [`In ${submission}`]: <OutcomeBadge outcome={outcome} /> }),
    ...(test.topic && { Topic: <TopicLink topic={test.topic} /> }),
    ...(!isSuite(app.project.sheet.benchmark) && {
      Input: <Excerpt value={test.input} q={q} />,
      Expected: <Excerpt value={test.expected} q={q} />,
    }),
    ...(test.derived_from && {
      "Derived from": test.derived_from.map((parent) => [<TestLink name={parent} />, " "]),
      Variation: <Prose text={test.variation} />,
    }),
  }));
  return <Table rows={rows} empty="No test matches." header={header} />;
}

export const TopicLink = ({ topic, search }: { topic: string; search?: TestSearch }): VNode => (
  <a class="wrap" href={withQuery(pathTo("tests"), { topic, ...search })}>
    {truncate(topic, 80)}
  </a>
);
