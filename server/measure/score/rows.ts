/** What one test adds to a score. */
import { type Test, type Value, valueText } from "../../../benchmark-store/test.js";
import { binaryClass, classOf, numberIn } from "../../benchmark/labels.js";
import { jsonIn } from "../../support/json.js";
import {
  isTimed,
  type ScoreSettings,
  type ScoreTerms,
  scoredMetric,
  scoresAnswers,
} from "../../task/settings/score.js";
import type { TestResult } from "../outcome.js";
import { isRight } from "../outcome.js";

/** Answers are stored, and read back thousands at a time, so a longer one is not usable. */
export const MAX_ANSWER_CHARACTERS = 16_384;
const MAX_CLASS_CHARACTERS = 200;
/** How far from 1 the probabilities of all classes may add up, as rounded ones do. */
const SUM_TOLERANCE = 0.02;

/** Numbers, or for macro_f1 the names of classes. */
export interface ScoreRow {
  value: number | string;
  truth?: number | string;
}

/** A test's result as far as a score goes. */
export type Scored = Pick<TestResult, "outcome" | "metrics" | "answer">;

/** Undefined if the test has no usable answer. */
export function rowOf(terms: ScoreTerms, test: Test, result: Scored): ScoreRow | undefined {
  const score = terms.score as ScoreSettings;
  if (scoresAnswers(score))
    return result.answer === undefined ? undefined : answerRow(score, result.answer, test.expected);
  const metric = scoredMetric(terms);
  // A time counts only with a right answer, or doing nothing would be fastest.
  if (isTimed(terms) && !isRight(result)) return undefined;
  const value = result.metrics[metric];
  return value === undefined || (score.of !== "mean" && value < 0) ? undefined : { value };
}

export function answerRow(
  score: ScoreSettings,
  answer: Value,
  expected: Value = "null",
): ScoreRow | undefined {
  if (typeof answer !== "string" || answer.length > MAX_ANSWER_CHARACTERS) return undefined;
  if (typeof score.of !== "string") return { value: 0 };
  if (score.of === "macro_f1") {
    const value = classOf(valueText(answer));
    const isClass = value !== "" && answer !== "null" && value.length <= MAX_CLASS_CHARACTERS;
    return isClass ? { value, truth: classOf(valueText(expected)) } : undefined;
  }
  if (score.of === "log_loss") {
    const probability = probabilityOf(expected, answer, score);
    if (probability === undefined) return undefined;
    return { value: -Math.log(Math.min(Math.max(probability, Number.EPSILON), 1 - Number.EPSILON)) };
  }
  const value = numberIn(answer);
  const truth = score.of === "auc" ? binaryClass(expected, score.positive) : numberIn(expected);
  if (value === undefined || truth === undefined) return undefined;
  return score.of === "auc" ? { value, truth } : { value: Math.abs(value - truth) };
}

const isProbability = (value: unknown): value is number =>
  typeof value === "number" && value >= 0 && value <= 1;

/** What `answer` gives the expected class: from the positive class's probability, or from every class's. */
function probabilityOf(expected: Value, answer: string, { positive }: ScoreSettings): number | undefined {
  const single = numberIn(answer);
  if (single !== undefined) {
    const truth = binaryClass(expected, positive);
    return truth === undefined || !isProbability(single) ? undefined : truth ? single : 1 - single;
  }
  const byClass = jsonIn(valueText(answer));
  if (typeof byClass !== "object" || byClass === null) return undefined;
  const wanted = classOf(valueText(expected));
  let [sum, given] = [0, 0];
  for (const [name, probability] of Object.entries(byClass)) {
    if (!isProbability(probability)) return undefined;
    sum += probability;
    if (classOf(name) === wanted) given += probability;
  }
  return Math.abs(sum - 1) <= SUM_TOLERANCE ? given / sum : undefined;
}

const USABLE_ANSWERS: Record<string, string> = {
  log_loss: "a probability from 0 to 1, or a JSON object of each class's probability, adding up to 1",
  macro_f1: `the name of a class, of up to ${MAX_CLASS_CHARACTERS} characters`,
};

/** What `answerRow` accepts, in words. */
export const usableAnswer = ({ of }: ScoreSettings): string =>
  typeof of === "string"
    ? (USABLE_ANSWERS[of] ?? "one finite number")
    : `text or JSON of up to ${MAX_ANSWER_CHARACTERS} characters`;
