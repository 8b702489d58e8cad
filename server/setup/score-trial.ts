/** Refuses terms under which nothing could be scored, while they can still be corrected. */
import { valueText } from "../../benchmark-store/test.js";
import { binaryClass, classOf, numberIn } from "../benchmark/labels.js";
import type { Snapshot } from "../benchmark/types.js";
import type { Measurer } from "../measure/measurer.js";
import { answerRow, usableAnswer } from "../measure/score/rows.js";
import type { TestGroups } from "../measure/types.js";
import { Refusal } from "../support/refusal.js";
import { quoted } from "../support/text.js";
import { kindOf } from "../task/kind.js";
import { isTimed, scoredMetric, scoresAnswers } from "../task/settings/score.js";
import type { BenchmarkTerms } from "../task/sheet.js";

type Problem = [problem: string, hint: string];

/** What a built-in grader's result holds. A time is known only where each test has a process of its own. */
export const builtInMetrics = (terms: BenchmarkTerms): string[] =>
  terms.interface === "stdio" ? ["correct", "seconds"] : ["correct"];

/** What is wrong with the settings for a score or for public inputs, if anything. */
export function scoreSettingsProblem(terms: BenchmarkTerms): Problem | undefined {
  const { score, grader, pass } = terms;
  const { hasGrader } = kindOf(terms);
  const metric = scoredMetric(terms);
  const isMean = score?.of === "mean" || score?.of === "geomean";
  if (terms.inputs === "public" && !hasGrader)
    return ["benchmark.inputs: a harness or a repository has no inputs to hand out", "Leave them `hidden`."];
  if (terms.inputs === "public" && (isTimed(terms) || pass.metric === "seconds"))
    return [
      "benchmark.inputs: with public inputs, stored answers would be fastest",
      "Leave them `hidden` in a timed task.",
    ];
  if (!score) return undefined;
  if (!hasGrader && !isMean)
    return [
      "benchmark.score.of: a harness or a repository reports metrics, and no answers",
      "Use mean or geomean.",
    ];
  if (score.of === "speedup" && (!terms.reference || terms.interface !== "stdio"))
    return [
      "benchmark.score.of: speedup times one process for each test against a reference",
      "Give `reference`, and `interface: stdio`.",
    ];
  if (score.metric !== null && !isMean)
    return ["benchmark.score.metric: only mean and geomean take a metric", "Leave it out."];

  if (isMean && typeof grader === "string" && hasGrader && !builtInMetrics(terms).includes(metric))
    return [
      `benchmark.score.metric: the ${grader} grader under ${terms.interface} never reports "${metric}"`,
      "Use a command grader that reports it.",
    ];
  return undefined;
}

const unscorable = (problem: string, hint: string): Refusal =>
  new Refusal("bad_input", `These tests cannot be scored: ${problem}.`, hint);

/** Checks the expected answers that a built-in measure needs. */
export async function requireScorableTests({ score }: BenchmarkTerms, groups: TestGroups): Promise<void> {
  if (!score || typeof score.of !== "string" || !scoresAnswers(score)) return;
  const { of, positive } = score;
  /** The first three, which is enough to tell one class, two and many apart. */
  const classes = new Set<string>();
  const sides = new Set<number | undefined>();
  for await (const tests of groups) {
    for (const { id, expected = "null" } of tests) {
      const isNumeric = of === "rmse" || of === "mae";
      if (isNumeric ? numberIn(expected) === undefined : !answerRow({ ...score, of: "macro_f1" }, expected)) {
        const needed = usableAnswer(isNumeric ? score : { ...score, of: "macro_f1" });
        const problem = `test ${id} expects ${quoted(valueText(expected))}, and ${of} needs ${needed}`;
        throw unscorable(problem, "Correct that test, or take it out.");
      }
      if (classes.size < 3) classes.add(classOf(valueText(expected)));
      sides.add(binaryClass(expected, positive));
    }
  }
  const isBinary = of === "auc" || (of === "log_loss" && (classes.size <= 2 || positive !== null));
  if (!isBinary) return;
  const found = `the classes include ${[...classes].map(quoted).join(", ")}`;
  if (sides.has(undefined) || (positive === null && classes.size > 2))
    throw unscorable(
      `${of} needs to know the positive class, and ${found}`,
      "Name it with `--positive CLASS`, or in benchmark.score.positive.",
    );
  if (sides.size < 2)
    throw unscorable(
      `${of} needs tests of the positive class and of another, and ${found}`,
      "Check the expected answers, and benchmark.score.positive.",
    );
}

interface ScoreTrial {
  terms: BenchmarkTerms;
  snapshot: Snapshot;
  measurer: Measurer;
  onWarning: (message: string) => void;
}

/** Gives the expected answers to the owner's programs. They need not score well, but they must get a score. */
export async function tryScore({ terms, snapshot, measurer, onWarning }: ScoreTrial): Promise<void> {
  const { score } = terms;
  if (score && typeof score.of !== "string") {
    async function* asExpected() {
      for await (const tests of snapshot.tests())
        yield tests.map((test) => ({
          test,
          result: { outcome: "passed" as const, metrics: {}, answer: String(test.expected ?? '""') },
        }));
    }
    const { score: found, log } = await measurer.runScoreCommand(asExpected());
    if (found !== null) return;
    throw unscorable(
      `given the expected answers, the score's command did not print a number and exit with 0${log && `. It said:\n${log.trim()}`}`,
      'Its last line must be a number, or {"score": number}. Correct it, then run `holdout init` again.',
    );
  }
  if (!score || scoresAnswers(score) || !kindOf(terms).hasGrader) return;
  const metric = scoredMetric(terms);
  if (typeof terms.grader === "string" || isTimed(terms)) return;
  const tests = await snapshot.sample(1);
  const [result] = await measurer.grade(tests.map((test) => ({ ...test, output: test.expected ?? '""' })));
  if (!result || metric in result.metrics) return;
  const problem = `given the expected answer to test ${result.id}, the grader reports no number "${metric}"`;
  // Without an expected answer it was given an empty one, which it may rightly refuse to rate.
  if (tests[0]?.expected === undefined) return onWarning(`The score may always be null: ${problem}.`);
  throw unscorable(problem, "Name one of its metrics in benchmark.score.metric.");
}
