import type { Measurer } from "./measurer.js";
import { isAnswered } from "./outcome.js";
import type { Results } from "./results/results.js";
import type { Installed, TestGroups } from "./types.js";

export interface Measurement {
  key: string;
  installed: Installed;
  tests: TestGroups;
  signal?: AbortSignal;
}

/**
 * Measures and records the tests that have no result under `key`. Calling it again, after a crash
 * or once layers were added, goes on from what is stored. The fixed sample is recorded first and in
 * one transaction, so stored results with no answer among them mean that the sample had none.
 */
export async function measureLacking(
  { measurer, results }: { measurer: Measurer; results: Results },
  { key, installed, tests, signal }: Measurement,
): Promise<{ usable: boolean }> {
  const outcomes = results.outcomes(key);
  if (outcomes.length > 0 && !outcomes.some(isAnswered)) return { usable: false };
  return measurer.measure(installed, results.lacking(key, tests), {
    signal,
    stopIfUnusable: outcomes.length === 0,
    onResults: (measured) => results.record(key, measured),
  });
}
