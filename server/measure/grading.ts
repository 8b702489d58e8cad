/** From answers to results: the grader, then the pass rule. */
import { type LayerTest, type Test, textValue, type Value, valueText } from "../../benchmark-store/test.js";
import { COMPARISONS } from "../support/compare.js";
import { jsonIn } from "../support/json.js";
import { truncate } from "../support/text.js";
import type { BenchmarkTerms } from "../task/sheet.js";
import type { Grader } from "./graders/grader.js";
import { type Answer, KEPT_CHARACTERS, type Metrics, type Outcome, type TestResult } from "./outcome.js";

type PassRule = BenchmarkTerms["pass"];

export interface Answered {
  test: LayerTest;
  answer: Answer;
}

export interface Grading {
  resultsOf(answered: readonly Answered[], signal?: AbortSignal): Promise<TestResult[]>;
  /** Throws a MeasuringFault if `results` went ungraded because the grader can grade nothing at all. */
  requireWorking(tests: readonly Test[], results: readonly TestResult[], signal?: AbortSignal): Promise<void>;
}

function passes({ metric, op, threshold }: PassRule, metrics: Metrics): boolean {
  const value = metrics[metric];
  return Number.isFinite(value) && COMPARISONS[op](value as number, threshold);
}

export function createGrading(grader: Grader, rule: PassRule): Grading {
  function resultOf({ test, answer }: Answered, graded: Metrics | null | undefined): TestResult {
    const { layer, position, id, topic } = test;
    const { failure, output, stderr, seconds, ending } = answer;
    const metrics = seconds === undefined ? (graded ?? {}) : { ...graded, seconds };
    const verdict = answer.rejected ? "wrong" : outcomeOf(rule, metrics, !needsGrading(answer));
    const outcome = failure ?? (graded ? verdict : "ungraded");
    const result: TestResult = { layer, position, id, topic, outcome, metrics, output, stderr };
    if (ending) result.ending = ending;
    return output && output.length > KEPT_CHARACTERS ? { ...result, ...startOf(output) } : result;
  }

  return {
    async resultsOf(answered, signal) {
      const answers = answered
        .filter(({ answer }) => needsGrading(answer))
        .map(({ test, answer }) => ({ test, output: answer.output ?? "null" }));
      const grades = answers.length > 0 ? await grader.grade(answers, signal) : [];
      let next = 0;
      return answered.map((one) =>
        resultOf(one, needsGrading(one.answer) ? grades[next++] : one.answer.metrics),
      );
    },
    async requireWorking([test], results, signal) {
      if (test && results.some(({ outcome }) => outcome === "ungraded"))
        await grader.requireWorking?.(test, signal);
    },
  };
}

const needsGrading = ({ failure, metrics }: Answer): boolean => !failure && !metrics;

function startOf(output: Value): Pick<TestResult, "output" | "isCut"> {
  if (typeof output !== "string")
    return { output: Buffer.from(output.subarray(0, KEPT_CHARACTERS)), isCut: true };
  const text = startAsText(output);
  if (text.length <= KEPT_CHARACTERS) return { output };
  return { output: textValue(truncate(text, KEPT_CHARACTERS)), isCut: true };
}

/** Decodes only the part that is kept. An escaped character is up to six long, and the cut may fall inside one. */
function startAsText(output: string): string {
  const length = 6 * (KEPT_CHARACTERS + 2);
  if (output.length <= length || !output.startsWith('"')) return valueText(output);
  for (let end = length; ; end--) {
    const text = jsonIn(`${output.slice(0, end)}"`);
    if (typeof text === "string") return text;
  }
}

/** A harness says by its status whether an answer is right. A grader can say so only by `correct`. */
function outcomeOf(rule: PassRule, metrics: Metrics, byHarness: boolean): Outcome {
  if (rule.metric !== "seconds") return passes(rule, metrics) ? "passed" : "wrong";
  // A time limit counts only with a right answer, or doing nothing would pass.
  if ((metrics.correct ?? Number(byHarness)) < 1) return "wrong";
  return passes(rule, metrics) ? "passed" : "slow";
}
