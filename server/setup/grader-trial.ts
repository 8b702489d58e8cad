/** Tries the owner's command grader on a few tests, for slips that would give wrong counts in silence. */
import { isDeepStrictEqual } from "node:util";
import { type Test, textValue, type Value } from "../../benchmark-store/test.js";
import { isDerailed, MeasuringFault } from "../measure/fault.js";
import type { Measurer } from "../measure/measurer.js";
import { Refusal } from "../support/refusal.js";
import type { BenchmarkTerms } from "../task/sheet.js";

export const GRADER_TRIAL_TESTS = 8;

interface GraderTrial {
  measurer: Measurer;
  /** The benchmark's first tests. */
  tests: Test[];
  terms: BenchmarkTerms;
  onWarning: (message: string) => void;
}

const expectedOf = (test: Test): Value => test.expected ?? textValue("");

/** A right answer need not look like `expected`, so most of what it finds is only warned about. */
export async function tryGrader(trial: GraderTrial): Promise<void> {
  const { measurer, tests, terms, onWarning } = trial;
  const test = tests[0] as Test;
  const { metric } = terms.pass;
  // A reference is run next, and says more than these warnings could.
  const warn = (what: string) =>
    terms.reference || onWarning(`On test ${test.id}, the grader ${what}`.trim());
  try {
    const [result] = await measurer.grade([{ ...test, output: expectedOf(test) }]);
    if (result && result.outcome !== "ungraded") {
      if (metric === "seconds" && result.metrics.correct === undefined) throw needsCorrect();
      if (metric !== "seconds" && result.outcome !== "passed" && result.metrics[metric] === undefined)
        warn(`reported no number "${metric}". A metric such as true or "1" never passes.`);
    }
  } catch (error) {
    if (!isDerailed(error)) throw error;
    warn(`could not grade the expected answer.\n${error.log}`);
  }
  const dependent = await dependsOnBatch(trial).catch((error: unknown) => {
    if (!(error instanceof MeasuringFault)) throw error;
  });
  if (dependent) {
    onWarning(
      `The grader's result for test ${dependent.id} depends on the other tests in its batch. Batches are random ` +
        "parts of the benchmark, so the counts would vary by luck. Have it grade each line by itself.",
    );
  }
}

const needsCorrect = (): Refusal =>
  new Refusal(
    "invalid",
    'The pass rule is on `seconds`, but the grader reports no number "correct", so no answer could count as right.',
    'Have it report "correct": 1 for a right answer and 0 for a wrong one, then run `holdout init` again.',
  );

/** Grades right and wrong answers together, then one of each alone. Gives a test whose metrics differ. */
async function dependsOnBatch({ measurer, tests }: GraderTrial): Promise<Test | undefined> {
  if (tests.length < 2) return undefined;
  // Another test's answer is wrong, and still has the form that the grader expects.
  const wrongFor = (test: Test): Value =>
    tests.map(expectedOf).find((other) => !isDeepStrictEqual(other, expectedOf(test))) ?? textValue("0");
  const batch = tests.map((test, at) => ({ ...test, output: at % 2 ? wrongFor(test) : expectedOf(test) }));
  const metricsOf = async (some: typeof batch) => (await measurer.grade(some)).map(({ metrics }) => metrics);
  const together = await metricsOf(batch);
  for (const [at, answered] of batch.slice(0, 2).entries()) {
    const [alone] = await metricsOf([answered]);
    // A grader that differs from itself, as a model may, tells nothing by this.
    if (!isDeepStrictEqual(alone, together[at]) && isDeepStrictEqual([alone], await metricsOf([answered])))
      return answered;
  }
  return undefined;
}
