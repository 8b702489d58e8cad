/** What `requirements` says of a score, and of public inputs. */
import { z } from "zod";
import { usableAnswer } from "../../measure/score/rows.js";
import { INPUT_FILES_ASSET, INPUTS_ASSET } from "../../task/layout.js";
import {
  betterScore,
  Direction,
  hasOnlyScore,
  measureName,
  scoresAnswers,
} from "../../task/settings/score.js";
import type { BenchmarkTerms } from "../../task/sheet.js";

export const ScoreRules = z.object({
  of: z.string(),
  better: Direction,
  digits: z.int().describe("Significant digits."),
  rules: z.array(z.string()),
});

export function scoreRules(terms: BenchmarkTerms): z.infer<typeof ScoreRules> | undefined {
  const { score } = terms;
  if (!score) return undefined;
  const rules = [
    "A result's `score` is over the base layer. It is null if any test has no usable answer, so answer every input.",
    scoresAnswers(score) && `A usable answer is ${usableAnswer(score)}.`,
    (score.of === "auc" || score.of === "log_loss") &&
      `A higher number means that the class is more likely to be ${score.positive ?? "1, true or yes"}.`,
    hasOnlyScore(terms) && "No answer is right or wrong: a test passes if its answer is usable.",
    score.of === "speedup" &&
      `Every answer must be right. Each test is run ${score.repeats} times in turns with the owner's reference, and your fastest run counts, your program's start included. The score is the geometric mean of the reference's time over yours.`,
  ];
  return {
    of: measureName(terms),
    better: betterScore(terms),
    digits: score.digits,
    rules: rules.filter((rule) => rule !== false),
  };
}

export const predictionRules = ({ inputs, fields }: BenchmarkTerms): string[] | undefined =>
  inputs === "hidden"
    ? undefined
    : [
        `The asset ${INPUTS_ASSET} has each test's \`id\` and \`input\`, in a random order.`,
        ...(fields.files.length > 0 ? [`The files that the inputs name are in ${INPUT_FILES_ASSET}.`] : []),
        "In place of a program, you may submit one .csv, .tsv, .jsonl, .json, .xlsx or .parquet file with an `id` and an `output` for every test.",
        "Give that file to `holdout submit`, or zip it alone. It needs no USAGE.md.",
        "Missing, repeated and unknown ids are named when it is uploaded, at no charge.",
      ];
