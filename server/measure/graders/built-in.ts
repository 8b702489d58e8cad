import { pacer } from "../../support/turns.js";
import type { GraderName } from "../../task/settings/grading.js";
import type { Metrics } from "../outcome.js";
import { inReader } from "../reader/reader.js";
import { SHORT_TEXT } from "../reader/size.js";
import type { Grader } from "./grader.js";
import { type MatchTerms, matches } from "./matchers.js";

const CORRECT: Metrics = { correct: 1 };
const INCORRECT: Metrics = { correct: 0 };

export function builtInGrader(name: GraderName, terms: MatchTerms): Grader {
  return {
    async grade(answers) {
      const pace = pacer();
      const metrics: (Metrics | null)[] = [];
      for (const { test, output } of answers) {
        const { expected } = test;
        if (expected === undefined) {
          metrics.push({});
          continue;
        }
        const length = output.length + expected.length;
        const isRight =
          length > SHORT_TEXT
            ? await inReader("matches", name, output, expected, terms)
            : matches(name, output, expected, terms);
        metrics.push(isRight === undefined ? null : isRight ? CORRECT : INCORRECT);
        if (length > 1000) await pace();
      }
      return metrics;
    },
  };
}
