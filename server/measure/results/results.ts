import { setImmediate } from "node:timers/promises";
import type { LayerTest } from "../../../benchmark-store/test.js";
import type { Layer } from "../../benchmark/types.js";
import type { Db } from "../../support/database.js";
import { type ListPage, type PageRequest, pageRows } from "../../support/paging.js";
import type { Outcome, TestResult } from "../outcome.js";
import type { TestGroups } from "../types.js";
import { addChanges, type ResultChanges } from "./changes.js";
import type { KeptAnswer } from "./outputs.js";
import type { StoredResult, Summary } from "./schemas.js";
import { BLOCK_TESTS, blockOf, resultTables } from "./tables.js";
import { summarize, Totals } from "./totals.js";

/** A snapshot's layer, or staged tests in the shape of one. */
export type CountedLayer = Pick<Layer, "id" | "tests" | "active" | "retiredIds">;

export interface TestWithResult {
  test: LayerTest;
  result?: Pick<TestResult, "outcome" | "metrics" | "answer">;
}

export interface ResultFilter {
  failing?: boolean;
  outcome?: Outcome;
  layer?: string;
  topic?: string;
}

/** A `key` names one measurement: a submission's id, or another for each rejudge. */
export interface Results {
  /** One transaction. Each test is recorded once: measure only what `lacking` gives. */
  record(key: string, results: readonly TestResult[]): void;
  /** Passes on only the tests that have no result yet. */
  lacking(key: string, tests: TestGroups): AsyncIterable<LayerTest[]>;
  /** Gives each test its result, if it has one. Tests should come in the order of their positions. */
  withTests(key: string, tests: TestGroups): AsyncIterable<TestWithResult[]>;
  /** The results of a few tests, with what they printed, in the order of `tests`. */
  find(
    key: string,
    tests: readonly Pick<LayerTest, "layer" | "position">[],
  ): Promise<(StoredResult | undefined)[]>;
  /** One test's result, without what it printed. Quick enough to ask of many measurements. */
  one(key: string, test: Pick<LayerTest, "layer" | "position">): StoredResult | undefined;
  /** As much as is kept of the answer to a failing test. */
  answer(key: string, test: Pick<LayerTest, "layer" | "position">): KeptAnswer | undefined;
  /** Over the active tests of `layers`. */
  changes(before: string, after: string, layers: readonly CountedLayer[]): Promise<ResultChanges>;
  /** The ways in which its tests have ended so far. */
  outcomes(key: string): Outcome[];
  /** Counts over the active tests of `layers`. */
  summary(key: string, layers: readonly CountedLayer[]): Promise<Summary>;
  /** The active tests' results, in the benchmark's order. */
  list(
    key: string,
    layers: readonly CountedLayer[],
    request: PageRequest & ResultFilter,
  ): Promise<ListPage<StoredResult>>;
  /** For staged tests that have become a layer, in the same order. Harmless to repeat. */
  renameLayer(key: string, from: string, to: string): void;
  remove(key: string, layer?: string): void;
}

export function createResults({ db }: { db: Db }): Results {
  const tables = resultTables(db);

  /** A layer's active results, a block at a time, from the block that holds position `from`. */
  async function* activeBlocks(key: string, layer: CountedLayer, from = 0): AsyncGenerator<StoredResult[]> {
    for (let block = blockOf(from); block * BLOCK_TESTS < layer.tests; block++) {
      yield tables.block(key, layer.id, block).filter(({ id }) => !layer.retiredIds.has(id));
      await setImmediate();
    }
  }

  async function activeTotals(key: string, layer: CountedLayer): Promise<Totals> {
    if (layer.retiredIds.size === 0) return tables.totals(key, layer.id);
    const totals = new Totals();
    for await (const block of activeBlocks(key, layer)) for (const result of block) totals.add(result);
    return totals;
  }

  async function summary(key: string, layers: readonly CountedLayer[]): Promise<Summary> {
    const byLayer = new Map<string, Totals>();
    for (const layer of layers) if (layer.active > 0) byLayer.set(layer.id, await activeTotals(key, layer));
    const activeTests = layers.reduce((sum, layer) => sum + layer.active, 0);
    return summarize(byLayer, activeTests);
  }

  async function* withTests(key: string, groups: TestGroups): AsyncGenerator<TestWithResult[]> {
    let loaded = { layer: "", block: -1, results: new Map<number, TestWithResult["result"]>() };
    function resultOf({ layer, position }: LayerTest): TestWithResult["result"] {
      const block = blockOf(position);
      if (layer !== loaded.layer || block !== loaded.block) {
        const results = new Map(tables.block(key, layer, block).map((result) => [result.position, result]));
        loaded = { layer, block, results };
      }
      return loaded.results.get(position);
    }
    for await (const tests of groups) yield tests.map((test) => ({ test, result: resultOf(test) }));
  }

  const find: Results["find"] = async (key, tests) => {
    const blocks = new Map<string, Map<number, StoredResult>>();
    const found: (StoredResult | undefined)[] = [];
    for (const { layer, position } of tests) {
      const place = `${layer}:${blockOf(position)}`;
      if (!blocks.has(place)) {
        const block = tables.block(key, layer, blockOf(position));
        blocks.set(place, new Map(block.map((result) => [result.position, result])));
        await setImmediate();
      }
      const result = blocks.get(place)?.get(position);
      found.push(result && tables.withOutput(key, result));
    }
    return found;
  };

  const changes: Results["changes"] = async (before, after, layers) => {
    const found: ResultChanges = { shared: 0, fixed: [], broken: [] };
    for (const layer of layers.filter(({ active }) => active > 0)) {
      let block = 0;
      for await (const later of activeBlocks(after, layer))
        addChanges(found, tables.block(before, layer.id, block++), later);
    }
    return found;
  };

  async function* lacking(key: string, groups: TestGroups): AsyncGenerator<LayerTest[]> {
    for await (const group of withTests(key, groups))
      yield group.filter(({ result }) => !result).map(({ test }) => test);
  }

  /** Matching results after the place `cursor`. A place counts through all layers, retired or not. */
  async function* matching(
    key: string,
    layers: readonly CountedLayer[],
    cursor: number,
    filter: ResultFilter,
  ) {
    const wanted = ({ topic, outcome }: Pick<StoredResult, "topic" | "outcome">): boolean =>
      !(filter.failing && outcome === "passed") &&
      (filter.outcome ?? outcome) === outcome &&
      (filter.topic === undefined || filter.topic === topic);
    let end = 0;
    for (const layer of layers) {
      const start = end;
      end += layer.tests;
      if (end <= cursor || layer.active === 0 || (filter.layer ?? layer.id) !== layer.id) continue;
      if (!tables.totals(key, layer.id).counts.some(wanted)) continue;
      for await (const block of activeBlocks(key, layer, Math.max(0, cursor - start))) {
        yield block
          .filter((result) => start + result.position > cursor && wanted(result))
          .map((result) => ({ place: start + result.position, result }))
          .sort((a, b) => a.place - b.place);
      }
    }
  }

  const list: Results["list"] = async (key, layers, { cursor = -1, limit, ...filter }) => {
    const rows: { place: number; result: StoredResult }[] = [];
    for await (const found of matching(key, layers, cursor, filter)) {
      rows.push(...found.slice(0, limit + 1));
      if (rows.length > limit) break;
    }
    const { items, next_cursor } = pageRows(rows, limit, (row) => row.place);
    return { items: items.map(({ result }) => tables.withOutput(key, result)), next_cursor };
  };

  const { add: record, outcomes, answer, renameLayer, remove } = tables;
  const one: Results["one"] = (key, { layer, position }) => tables.one(key, layer, position);
  return {
    record,
    lacking,
    withTests,
    find,
    one,
    answer,
    changes,
    outcomes,
    summary,
    list,
    renameLayer,
    remove,
  };
}
