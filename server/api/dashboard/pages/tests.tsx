/** Finding a test: by text, layer, topic, or how a submission did on it. */
import type { VNode } from "preact";
import { countActive, isActive, isRetired } from "../../../../benchmark-store/layer.js";
import { testName } from "../../../../benchmark-store/snapshot.js";
import { type LayerTest, valueText } from "../../../../benchmark-store/test.js";
import { requireLayer } from "../../../benchmark/benchmark.js";
import type { Layer, Snapshot } from "../../../benchmark/types.js";
import { OUTCOMES, type Outcome } from "../../../measure/outcome.js";
import type { StoredResult } from "../../../measure/results/schemas.js";
import { type ListPage, pageRows } from "../../../support/paging.js";
import { truncate } from "../../../support/text.js";
import { isSuite } from "../../../task/kind.js";
import type { App } from "../../context.js";
import { keyOf } from "../../operations/results.js";
import type { Page } from "../document.js";
import { Excerpt } from "../figures/text.js";
import { queryOf, TestLink, withQuery } from "../links.js";
import { Choice } from "../lists.js";
import { Badge, Heading, More, PAGE_ROWS, Prose, pathTo, Table, whole } from "../parts.js";

const TOPICS_OFFERED = 200;

export type TestSearch = Partial<
  Record<"q" | "layer" | "topic" | "submission" | "rejudged" | "outcome", string>
>;

export interface FoundTest {
  test: LayerTest;
  outcome?: Outcome;
}

export async function testsPage(app: App, request: TestSearch & { cursor?: number }): Promise<Page> {
  const { q, layer, topic, outcome, rejudged, cursor } = request;
  const snapshot = await app.benchmark.snapshot();
  const latest = app.submissions.list({ status: "tested", limit: 1 }).items[0]?.submission_id;
  const submission = request.submission ? app.submissions.get(request.submission).submission_id : latest;
  const search: TestSearch = queryOf({ q, layer, topic, submission, rejudged, outcome });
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
          <button type="submit">Search</button>
        </form>
      </section>
      <section>
        <TestTable app={app} snapshot={snapshot} found={items} search={search} />
        <More path={pathTo("tests")} cursor={next_cursor} query={queryOf(search)} />
      </section>
    </>
  );
  return { title: "Tests", body };
}

/** A cursor is a test's place, counted through all layers, as in `results.list`. */
async function findTests(
  { results }: App,
  snapshot: Snapshot,
  key: string,
  { q, layer: onlyLayer, topic, outcome }: TestSearch,
  cursor = -1,
): Promise<ListPage<FoundTest>> {
  const failing = outcome === "failed";
  const text = q?.toLowerCase();
  const holds = (value = ""): boolean => value.toLowerCase().includes(text as string);
  const matches = (test: LayerTest): boolean =>
    (!topic || test.topic === topic) &&
    (!text ||
      holds(testName(test)) ||
      holds(valueText(test.input)) ||
      holds(test.expected && valueText(test.expected)));
  if (outcome) {
    const filter = { failing, outcome: failing ? undefined : (outcome as Outcome), layer: onlyLayer, topic };
    const page = await results.list(key, snapshot.layers, { ...filter, cursor, limit: PAGE_ROWS });
    // With a text to find and more than a page of results, it is quicker to search the tests first.
    if (!text || page.next_cursor === null) {
      const tests = await testsOf(snapshot, page.items);
      const items = page.items.map((result, at) => ({ ...result, test: tests[at] as LayerTest }));
      return { ...page, items: items.filter(({ test }) => matches(test)) };
    }
  }

  const isWanted = (found?: Outcome): boolean =>
    !outcome || (failing ? found !== undefined && found !== "passed" : found === outcome);

  const offsets = new Map<string, number>();
  async function* candidates(): AsyncGenerator<LayerTest[]> {
    let offset = 0;
    for (const layer of snapshot.layers) {
      offsets.set(layer.id, offset);
      const first = cursor + 1 - offset;
      for (const { start, tests } of (onlyLayer ?? layer.id) === layer.id ? layer.parts : []) {
        if (start + tests <= first) continue;
        const some = (await snapshot.slice(layer, Math.max(start, first), start + tests)).filter(matches);
        yield outcome ? some : some.slice(0, PAGE_ROWS + 1);
      }
      offset += layer.tests;
    }
  }

  const rows: FoundTest[] = [];
  for await (const group of results.withTests(key, candidates())) {
    for (const { test, result } of group)
      if (isWanted(result?.outcome)) rows.push({ test, outcome: result?.outcome });
    if (rows.length > PAGE_ROWS) break;
  }
  return pageRows(rows, PAGE_ROWS, ({ test }) => (offsets.get(test.layer) ?? 0) + test.position);
}

/** The tests of these results, in their order. Each part of a layer is read once, and no index is needed. */
export async function testsOf(snapshot: Snapshot, results: readonly StoredResult[]): Promise<LayerTest[]> {
  const tests: LayerTest[] = [];
  let read: LayerTest[] = [];
  for (const result of results) {
    const isIt = ({ layer, position }: LayerTest): boolean =>
      layer === result.layer && position === result.position;
    if (!read.some(isIt)) {
      const layer = requireLayer(snapshot, result.layer);
      const part = layer.parts.findLast(({ start }) => start <= result.position);
      read = await snapshot.slice(layer, result.position, part ? part.start + part.tests : 0);
    }
    tests.push(read.find(isIt) as LayerTest);
  }
  return tests;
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
}: {
  app: App;
  snapshot: Snapshot;
  found: FoundTest[];
  search?: TestSearch;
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
  return <Table rows={rows} empty="No test matches." />;
}

export const TopicLink = ({ topic, search }: { topic: string; search?: TestSearch }): VNode => (
  <a class="wrap" href={withQuery(pathTo("tests"), { topic, ...search })}>
    {truncate(topic, 80)}
  </a>
);
