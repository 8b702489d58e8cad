/** A repository's tests as the benchmark holds them. The suite's source is frozen beside it. */
import { type Test, textValue, valueText } from "../../../benchmark-store/test.js";
import type { Answer } from "../outcome.js";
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

/** The `expected` of a file that was added later: where it goes, and its tests as they ran on the fix. */
export interface AddedFile {
  file: string;
  tests: { id: string; recording?: string }[];
}

/** An added file's input is its source, which is text. */
export const isAdded = ({ input }: Pick<Test, "input">): boolean =>
  typeof input === "string" && input.startsWith('"');

export const addedFileOf = ({ expected = "" }: Pick<Test, "expected">): AddedFile =>
  JSON.parse(valueText(expected)) as AddedFile;

export const pathOfTest = (test: Test): string =>
  isAdded(test) ? addedFileOf(test).file : fileOf(suiteTestOf(test).test);

/** By test id, for those that have one. */
export const recordingsOf = (tests: readonly { id: string; recording?: string }[]): Map<string, string> =>
  new Map(tests.flatMap(({ id, recording }) => (recording === undefined ? [] : [[id, recording]])));

export const PASSED: Answer = { metrics: { correct: 1 } };

export const failed = (stderr?: string): Answer => ({ metrics: { correct: 0 }, rejected: true, stderr });

/** For a test that did not pass. */
export const answerTo = ({ status, message }: SuiteResult): Answer =>
  status === "crash" || status === "time" || status === "memory"
    ? { failure: status, stderr: message }
    : failed(status === "skipped" ? "It was skipped." : message);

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
