/** From answers to results: the grader, then the pass rule. */
import type { LayerTest } from "../../benchmark-store/test.js";
import type { BenchmarkTerms } from "../project/sheet.js";
import type { Attempt, Grader } from "./graders/grader.js";
import type { Answer, Metrics, Outcome, TestResult } from "./outcome.js";

type PassRule = BenchmarkTerms["pass"];

export interface Answered {
  test: LayerTest;
  answer: Answer;
}

const OPERATORS: Record<PassRule["op"], (value: number, threshold: number) => boolean> = {
  ">=": (value, threshold) => value >= threshold,
  ">": (value, threshold) => value > threshold,
  "<=": (value, threshold) => value <= threshold,
  "<": (value, threshold) => value < threshold,
  "==": (value, threshold) => value === threshold,
};

function passes({ metric, op, threshold }: PassRule, metrics: Metrics): boolean {
  const value = metrics[metric];
  return Number.isFinite(value) && OPERATORS[op](value as number, threshold);
}

/** The answers that there are to grade. */
export const attemptsIn = (answered: readonly Answered[]): Attempt[] =>
  answered
    .filter(({ answer }) => needsGrading(answer))
    .map(({ test, answer }) => ({ test, output: answer.output ?? "null" }));

const needsGrading = ({ failure, metrics }: Answer): boolean => !failure && !metrics;

export async function judge(
  answered: readonly Answered[],
  grader: Grader,
  rule: PassRule,
  signal?: AbortSignal,
): Promise<TestResult[]> {
  const attempts = attemptsIn(answered);
  const grades = attempts.length > 0 ? await grader.grade(attempts, signal) : [];
  let next = 0;
  return answered.map(({ test: { layer, position, id, topic }, answer }) => {
    const { failure, output, stderr, seconds } = answer;
    const graded = needsGrading(answer) ? grades[next++] : answer.metrics;
    const metrics = seconds === undefined ? (graded ?? {}) : { ...graded, seconds };
    const verdict = answer.rejected ? "wrong" : outcomeOf(rule, metrics);
    const outcome = failure ?? (graded ? verdict : "ungraded");
    return { layer, position, id, topic, outcome, metrics, output, stderr };
  });
}

function outcomeOf(rule: PassRule, metrics: Metrics): Outcome {
  if (rule.metric !== "seconds") return passes(rule, metrics) ? "passed" : "wrong";
  // Or the quickest way to pass would be to do nothing.
  if ((metrics.correct ?? 1) < 1) return "wrong";
  return passes(rule, metrics) ? "passed" : "slow";
}
