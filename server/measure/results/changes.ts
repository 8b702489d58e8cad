/** What one measurement fixed and broke, compared with another. */
import type { StoredResult } from "./schemas.js";
import { BLOCK_TESTS } from "./tables.js";

export interface ResultChange {
  before: StoredResult;
  after: StoredResult;
}

export interface ResultChanges {
  /** How many tests have a result in both. */
  shared: number;
  /** Each in the benchmark's order. */
  fixed: ResultChange[];
  broken: ResultChange[];
}

/** Takes the two measurements' results for one block of a layer. */
export function addChanges(changes: ResultChanges, earlier: StoredResult[], later: StoredResult[]): void {
  const byPosition = Array.from<StoredResult | undefined>({ length: BLOCK_TESTS });
  for (const result of earlier) byPosition[result.position % BLOCK_TESTS] = result;
  const changed: ResultChange[] = [];
  for (const after of later) {
    const before = byPosition[after.position % BLOCK_TESTS];
    if (!before) continue;
    changes.shared++;
    if ((before.outcome === "passed") !== (after.outcome === "passed")) changed.push({ before, after });
  }
  for (const change of changed.sort((a, b) => a.after.position - b.after.position))
    changes[change.after.outcome === "passed" ? "fixed" : "broken"].push(change);
}
