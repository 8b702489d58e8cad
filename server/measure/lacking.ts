import type { Measurer } from "./measurer.js";
import { isAllTime, isAnswered } from "./outcome.js";
import type { Results } from "./results/results.js";
import type { Installed, TestGroups } from "./types.js";

interface Measurement {
  key: string;
  installed: Installed;
  tests: TestGroups;
  signal?: AbortSignal;
}

/**
 * Measures and records the tests that have no result under `key`. Calling it again, after a crash
 * or once layers were added, goes on from what is stored. The fixed sample is recorded first and in
 * one transaction, so stored results that all ran out of time mean that the sample did.
 */
export async function measureLacking(
  { measurer, results }: { measurer: Measurer; results: Results },
  { key, installed, tests, signal }: Measurement,
): Promise<{ usable: boolean }> {
  const outcomes = results.outcomes(key);
  // A repository's suite has no sample, and code that does not load simply fails its tests.
  const isAlwaysUsable = measurer.repository !== undefined;
  if (!isAlwaysUsable && isAllTime(outcomes)) return { usable: false };
  await measurer.measure(installed, results.lacking(key, tests), {
    signal,
    stopIfUnusable: outcomes.length === 0,
    onResults: (measured) => results.record(key, measured),
  });
  const found = results.outcomes(key);
  return { usable: isAlwaysUsable || found.length === 0 || found.some(isAnswered) };
}
