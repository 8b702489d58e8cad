/** Finds a page of tests: by text, layer, topic, or how a submission did on them. */
import { testName } from "../../../benchmark-store/snapshot.js";
import { type LayerTest, valueText } from "../../../benchmark-store/test.js";
import { requireLayer } from "../../benchmark/benchmark.js";
import type { Snapshot } from "../../benchmark/types.js";
import type { Outcome } from "../../measure/outcome.js";
import type { StoredResult } from "../../measure/results/schemas.js";
import { type ListPage, pageRows } from "../../support/paging.js";
import type { App } from "../context.js";
import { type Sorting, type SortKeys, sortedPage, valueAt } from "./lists.js";
import { PAGE_ROWS } from "./parts.js";

export type TestSearch = Partial<
  Record<"q" | "layer" | "topic" | "submission" | "rejudged" | "outcome", string>
> &
  Sorting;

export interface FoundTest {
  test: LayerTest;
  outcome?: Outcome;
}

/** What a test and its result both have, so that whichever is quicker to read can be sorted. */
export const SORT_KEYS: SortKeys<{ layer: string; id: string; topic?: string | null }> = {
  Test: testName,
  Topic: ({ topic }) => topic,
};
const RESULTS_AT_ONCE = 5000;

/** A cursor is a test's place, counted through all layers, as in `results.list`. In a sorted list it counts rows. */
export async function findTests(
  { results }: App,
  snapshot: Snapshot,
  key: string,
  search: TestSearch,
  cursor?: number,
): Promise<ListPage<FoundTest>> {
  const { q, layer, topic, outcome } = search;
  const isSorted = valueAt(SORT_KEYS, search.sort) !== undefined;
  const failing = outcome === "failed";
  const filter = { failing, outcome: failing ? undefined : (outcome as Outcome), layer, topic };
  const listResults = (after: number | undefined, limit: number) =>
    results.list(key, snapshot.layers, { ...filter, cursor: after, limit });

  async function* allResults(): AsyncGenerator<StoredResult[]> {
    for (let after: number | null = -1; after !== null; ) {
      const page = await listResults(after, RESULTS_AT_ONCE);
      yield page.items;
      after = page.next_cursor;
    }
  }

  async function* withOutcomes(groups: AsyncIterable<LayerTest[]>): AsyncGenerator<FoundTest[]> {
    const isWanted = (found?: Outcome): boolean =>
      !outcome || (failing ? found !== undefined && found !== "passed" : found === outcome);
    for await (const group of results.withTests(key, groups))
      yield group
        .filter(({ result }) => isWanted(result?.outcome))
        .map(({ test, result }) => ({ test, outcome: result?.outcome }));
  }

  if (outcome && !(q && isSorted)) {
    const page = await (isSorted
      ? sortedPage(allResults(), SORT_KEYS, search, cursor)
      : listResults(cursor, PAGE_ROWS));
    // With a text to find and more than a page of results, it is quicker to search the tests first.
    if (!q || page.next_cursor === null) {
      const tests = await testsOf(snapshot, page.items);
      const items = page.items.map((result, at) => ({ ...result, test: tests[at] as LayerTest }));
      return { ...page, items: items.filter(({ test }) => matcher(search)(test)) };
    }
  }

  if (isSorted) {
    async function* wanted(): AsyncGenerator<LayerTest[]> {
      const tests = matchingTests(snapshot, search);
      if (outcome) for await (const group of withOutcomes(tests)) yield group.map(({ test }) => test);
      else yield* tests;
    }
    const page = await sortedPage(wanted(), SORT_KEYS, search, cursor);
    const found = await results.find(key, page.items);
    return { ...page, items: page.items.map((test, at) => ({ test, outcome: found[at]?.outcome })) };
  }

  let rows: FoundTest[] = [];
  for await (const group of withOutcomes(
    matchingTests(snapshot, search, cursor, outcome ? Infinity : PAGE_ROWS + 1),
  )) {
    rows = rows.concat(group);
    if (rows.length > PAGE_ROWS) break;
  }
  return pageRows(rows, PAGE_ROWS, ({ test }) => offsetOf(snapshot, test.layer) + test.position);
}

function offsetOf({ layers }: Snapshot, layer: string): number {
  const before = layers.slice(
    0,
    layers.findIndex(({ id }) => id === layer),
  );
  return before.reduce((sum, { tests }) => sum + tests, 0);
}

function matcher({ q, topic }: TestSearch): (test: LayerTest) => boolean {
  const text = q?.toLowerCase() ?? "";
  const holds = (value = ""): boolean => value.toLowerCase().includes(text);
  return (test) =>
    (!topic || test.topic === topic) &&
    (!text ||
      holds(testName(test)) ||
      holds(valueText(test.input)) ||
      holds(test.expected && valueText(test.expected)));
}

/** Those after the place `cursor`, and `most` at most from each part of a layer. */
async function* matchingTests(
  snapshot: Snapshot,
  search: TestSearch,
  cursor = -1,
  most = Infinity,
): AsyncGenerator<LayerTest[]> {
  const matches = matcher(search);
  let first = cursor + 1;
  for (const layer of snapshot.layers) {
    for (const { start, tests } of (search.layer ?? layer.id) === layer.id ? layer.parts : []) {
      if (start + tests <= first) continue;
      yield (await snapshot.slice(layer, Math.max(start, first), start + tests))
        .filter(matches)
        .slice(0, most);
    }
    first -= layer.tests;
  }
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
