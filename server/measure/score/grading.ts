/** What a score changes about grading one test. */
import {
  hasOnlyScore,
  isTimed,
  type ScoreSettings,
  scoredMetric,
  scoresAnswers,
} from "../../task/settings/score.js";
import type { BenchmarkTerms } from "../../task/sheet.js";
import type { Grader } from "../graders/grader.js";
import { createGrading, type Grading } from "../grading.js";
import type { TestResult } from "../outcome.js";
import { answerRow } from "./rows.js";

/** Finds an answer right if it can be scored. */
const usableGrader = (score: ScoreSettings): Grader => ({
  grade: async (answers) =>
    answers.map(({ test, output }) => ({ correct: answerRow(score, output, test.expected) ? 1 : 0 })),
});

/** Where the terms have a score, each result also keeps what the score will be computed from. */
export function gradingUnder(terms: BenchmarkTerms, grader: Grader): Grading {
  const { score, pass } = terms;
  if (!score) return createGrading(grader, pass);
  const grading = createGrading(hasOnlyScore(terms) ? usableGrader(score) : grader, pass);
  const metric = scoredMetric(terms);

  return {
    ...grading,
    async resultsOf(answered, signal) {
      const results = await grading.resultsOf(answered, signal);
      answered.forEach(({ test, answer: { output, rejected, timing } }, at) => {
        const result = results[at] as TestResult;
        if (timing) result.metrics = { ...result.metrics, ...timing };
        if (scoresAnswers(score)) {
          if (typeof output === "string" && answerRow(score, output, test.expected)) result.answer = output;
          return;
        }
        // If the grader reports the scored metric but no `correct`, it has not called the answer wrong.
        const isUnjudged =
          !isTimed(terms) && pass.metric === "correct" && !("correct" in result.metrics) && !rejected;
        if (isUnjudged && result.outcome === "wrong" && metric in result.metrics) result.outcome = "passed";
      });
      return results;
    },
  };
}
