/** A repository's tests as the benchmark holds them. The suite's source is frozen beside it. */
import { type Test, textValue, valueText } from "../../../benchmark-store/test.js";
import type { SuiteResult } from "../suites/types.js";

/**
 * `isolated`: the suite and the code each have a sandbox. `public`: the start's own test runs beside
 * the code, with no hidden test near. `shared`: a hidden test runs beside the code.
 */
export type RunMode = "isolated" | "public" | "shared";

/** A test's `input`. */
export interface SuiteTest {
  /** `FILE::NAME`. */
  test: string;
  runs: RunMode;
  /** A decoy in its file is known to be reported, so a report without one is not believed. */
  guarded?: true;
  /** Its file could not be loaded at `init`, so NAME was read from the source, or is empty for the whole file. */
  unseen?: true;
}

export const fileOf = (id: string): string => id.split("::", 1)[0] as string;

/** Its `expected` is the recording of the fix's run. */
export const asTest = (suiteTest: SuiteTest, topic?: string, recording?: string): Test => ({
  id: suiteTest.test,
  input: JSON.stringify(suiteTest),
  expected: recording === undefined ? undefined : textValue(recording),
  topic,
});

export const suiteTestOf = ({ input }: Pick<Test, "input">): SuiteTest =>
  JSON.parse(valueText(input)) as SuiteTest;

/** The results that stand for an unseen test: those of its name, and any that no name in its file accounts for. */
export function resultsFor(
  id: string,
  others: readonly string[],
  results: readonly SuiteResult[],
): SuiteResult[] {
  const file = fileOf(id);
  const isNamed = ({ id: reported }: SuiteResult, wanted: string): boolean =>
    reported.replace(/\[.*\]$/s, "").endsWith(wanted.slice(file.length + 2));
  const inFile = results.filter((result) => fileOf(result.id) === file);
  const named = inFile.filter((result) => isNamed(result, id));
  const unnamed = inFile.filter(
    (result) => !others.some((other) => fileOf(other) === file && isNamed(result, other)),
  );
  return named.length > 0 ? [...named, ...unnamed] : [];
}
