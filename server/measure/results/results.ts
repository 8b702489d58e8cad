import type { LayerTest } from "../../../benchmark-store/test.js";
import type { Page, PageRequest } from "../../support/paging.js";
import type { TestGroups } from "../measurer.js";
import type { TestResult } from "../outcome.js";
import type { ActiveLayer, StoredResult, Summary } from "./schemas.js";

export interface ResultFilter {
  failing?: boolean;
  layer?: string;
  topic?: string;
}

/** A `key` names one measurement: a submission's id, or another for each rejudge. */
export interface Results {
  /** One transaction. */
  record(key: string, results: readonly TestResult[]): void;
  /** Passes on only the tests that have no result yet. */
  lacking(key: string, tests: TestGroups): AsyncIterable<LayerTest[]>;
  /** Counts over the active tests of `layers`. */
  summary(key: string, layers: readonly ActiveLayer[]): Promise<Summary>;
  /** The active tests' results, in the benchmark's order. */
  list(
    key: string,
    layers: readonly ActiveLayer[],
    request: PageRequest & ResultFilter,
  ): Promise<Page<StoredResult>>;
  /** For staged tests that have become a layer, in the same order. Harmless to repeat. */
  renameLayer(key: string, from: string, to: string): void;
  remove(key: string, layer?: string): void;
}
