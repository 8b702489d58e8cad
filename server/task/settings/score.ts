/** The sheet's `benchmark.score`: one figure for the whole set of tests. */
import { z } from "zod";

/** These compare each answer with the expected one, and need no grader. */
const OF_ANSWERS = ["auc", "log_loss", "rmse", "mae", "macro_f1"] as const;
export const MEASURE_NAMES = [...OF_ANSWERS, "mean", "geomean", "speedup"] as const;
export type MeasureName = (typeof MEASURE_NAMES)[number];

const LOWER_IS_BETTER: readonly unknown[] = ["log_loss", "rmse", "mae"];

export const Direction = z.enum(["higher", "lower"]);
export type Direction = z.infer<typeof Direction>;

const ScoreCommand = z.strictObject({
  command: z
    .array(z.string())
    .min(1)
    .describe("Reads an `{id, input, expected, output}` line for every test, and prints one number."),
  files: z.array(z.string().min(1)).default([]).describe("The files and folders that it needs beside it."),
});

export const ScoreSettings = z.strictObject({
  of: z
    .union(
      [z.enum(MEASURE_NAMES), ScoreCommand],
      `must be ${MEASURE_NAMES.join(", ")} or { command: [argv], files: [paths] }.`,
    )
    .describe("The measure, or your own command."),
  metric: z
    .string()
    .min(1)
    .nullable()
    .default(null)
    .describe("mean and geomean: a metric that the grader reports. By default, `pass.metric`."),
  better: Direction.nullable()
    .default(null)
    .describe("By default `lower` for log_loss, rmse, mae and the metric `seconds`, and otherwise `higher`."),
  digits: z.int().min(1).max(15).default(3).describe("The significant digits that are published."),
  repeats: z.int().min(1).max(100).default(5).describe("speedup: how often each test is timed."),
  positive: z
    .union([z.string(), z.number(), z.boolean()])
    .nullable()
    .default(null)
    .describe("auc and log_loss: the class that an answer is the probability of. By default 1, true or yes."),
  count_passes: z
    .boolean()
    .default(false)
    .describe(
      "Also count the answers that a built-in grader finds right. Otherwise any usable answer passes.",
    ),
});
export type ScoreSettings = z.output<typeof ScoreSettings>;

/** The part of the benchmark's terms that scoring depends on. */
export interface ScoreTerms {
  score: ScoreSettings | null;
  grader: string | object;
  pass: { metric: string };
}

/** Whether the score is made from the answers themselves, and not from a grader's metrics or a clock. */
export const scoresAnswers = ({ of }: ScoreSettings): boolean =>
  typeof of !== "string" || OF_ANSWERS.some((name) => name === of);

/** No answer is right or wrong, as a probability is not. A test then passes if its answer can be scored. */
export const hasOnlyScore = ({ score, grader }: ScoreTerms): boolean =>
  score !== null && scoresAnswers(score) && typeof grader === "string" && !score.count_passes;

/** The metric that mean, geomean and speedup are taken over. */
export const scoredMetric = ({ score, pass }: ScoreTerms): string =>
  score?.of === "speedup" ? "speedup" : (score?.metric ?? pass.metric);

/** Whether the score is a time or a speed-up, for which only right answers count. */
export const isTimed = (terms: ScoreTerms): boolean =>
  terms.score?.of === "speedup" || scoredMetric(terms) === "seconds";

export function betterScore(terms: ScoreTerms): Direction {
  const { score } = terms;
  if (!score) return "higher";
  const isTime = !scoresAnswers(score) && scoredMetric(terms) === "seconds";
  return score.better ?? (isTime || LOWER_IS_BETTER.includes(score.of) ? "lower" : "higher");
}

/** Significant digits, since a huge value with fixed decimals would carry all 53 bits of a double. */
export function roundScore(score: number | null, { digits }: Pick<ScoreSettings, "digits">): number | null {
  const rounded = Number(score?.toPrecision(digits));
  return Number.isFinite(rounded) ? rounded : null;
}

export const scoreCommandOf = ({ score }: ScoreTerms): z.output<typeof ScoreCommand> | undefined =>
  typeof score?.of === "object" ? score.of : undefined;

/** Such as `auc`, or `mean of accuracy`. */
export function measureName(terms: ScoreTerms): string {
  const of = terms.score?.of;
  if (typeof of !== "string") return "the owner's measure";
  return of === "mean" || of === "geomean" ? `${of} of ${scoredMetric(terms)}` : of;
}
