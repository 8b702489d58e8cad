/** What feedback says of a score. It says nothing that the result's own fields do not. */
import type { Tally } from "../../measure/results/schemas.js";
import { usableAnswer } from "../../measure/score/rows.js";
import type { ScoreFields } from "../../measure/score/scorer.js";
import type { Submission } from "../../submissions/schemas.js";
import { hasOnlyScore, measureName } from "../../task/settings/score.js";
import type { BenchmarkTerms } from "../../task/sheet.js";

/** `earlier` is the worker's last tested submission. */
export function describeScore(
  terms: BenchmarkTerms,
  { score, score_better, score_spread }: ScoreFields,
  base: Tally,
  earlier?: Submission,
): string | undefined {
  if (!terms.score) return undefined;
  if (typeof score !== "number") return `## Score\n\nThere is none. ${whyNone(terms, base)}`;
  return [
    `## Score\n\n${score} (${measureName(terms)}; ${score_better} is better).`,
    score_spread !== undefined && `Repeated timings differed by about ${Math.round(score_spread * 100)}%.`,
    typeof earlier?.score === "number" && `${earlier.submission_id} scored ${earlier.score}.`,
  ]
    .filter(Boolean)
    .join(" ");
}

function whyNone(terms: BenchmarkTerms, { failed, total }: Tally): string {
  if (terms.score?.of === "speedup") return "Speed counts only when every answer is right.";
  if (!terms.score || !hasOnlyScore(terms) || failed === 0)
    return "A score needs a usable answer to every test, and a measure that is defined for those answers.";
  return (
    `${failed} of ${total} tests had no usable answer: one within the limits that is ${usableAnswer(terms.score)}. ` +
    "Answer every input, with a guess where you must."
  );
}
