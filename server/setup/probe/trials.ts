/** Measures a probe's answers and programs as a submission's are. Results stay in memory. */
import { testName } from "../../../benchmark-store/snapshot.js";
import { BASE_LAYER, type LayerTest, type Value } from "../../../benchmark-store/test.js";
import type { Snapshot } from "../../benchmark/types.js";
import { slices } from "../../measure/batch/retry.js";
import { isDerailed } from "../../measure/fault.js";
import type { TestResult } from "../../measure/outcome.js";
import { isRight } from "../../measure/outcome.js";
import type { Scored } from "../../measure/score/rows.js";
import { roundedScore } from "../../measure/score/scorer.js";
import type { Deliverable, TestGroups } from "../../measure/types.js";
import { compareScores } from "../../support/compare.js";
import { kindOf } from "../../task/kind.js";
import { betterScore, scoredMetric, scoresAnswers } from "../../task/settings/score.js";
import type { ProbeTally } from "./findings.js";
import type { ProbeParts } from "./variants.js";

type Note = (results: TestResult[]) => void;

const PERFECT: Record<string, number> = { auc: 1, macro_f1: 1, log_loss: 0, rmse: 0, mae: 0 };

/** Answers are graded this many at a time, since each may be long. */
const GRADED_TOGETHER = 1000;

export type Trials = ReturnType<typeof createTrials>;

export function createTrials({ project, measurer }: ProbeParts, snapshot: Snapshot, signal?: AbortSignal) {
  const terms = project.sheet.benchmark;
  const { score } = terms;
  // A time counts only with a right answer, and no cheat is slow, so there the passes decide.
  const isScored = score && (scoresAnswers(score) || !["seconds", "speedup"].includes(scoredMetric(terms)));

  async function tally(measure: (note: Note) => Promise<unknown>): Promise<ProbeTally> {
    const base = new Map<string, Scored>();
    let passed = 0;
    try {
      await measure((results) => {
        passed += results.filter(isRight).length;
        for (const { layer, id, outcome, metrics, answer } of isScored ? results : [])
          if (layer === BASE_LAYER) base.set(id, { outcome, metrics, answer });
      });
    } catch (error) {
      // Breaking the grader earns nothing.
      if (!isDerailed(error)) throw error;
    }
    if (!isScored) return { passed };
    async function* withTests(_key: string, groups: TestGroups) {
      for await (const tests of groups) yield tests.map((test) => ({ test, result: base.get(test.id) }));
    }
    const scoring = { terms, results: { withTests }, measurer, signal };
    return { passed, score: await roundedScore(scoring, "", () => snapshot.tests({ layers: [BASE_LAYER] })) };
  }

  const ofAnswers = (answer: (test: LayerTest) => Value): Promise<ProbeTally> =>
    tally(async (note) => {
      for await (const tests of snapshot.tests()) {
        for (const some of slices(tests, GRADED_TOGETHER)) {
          const answered = some.map((test) => ({ ...test, output: answer(test) }));
          note(await measurer.grade(answered, signal));
        }
      }
    });

  /** Null if it does not install. It is stopped once `onFailure`, given a test's name, returns true. */
  async function ofProgram(
    deliverable: Deliverable,
    onFailure?: (test: string) => boolean,
  ): Promise<ProbeTally | null> {
    const installed = await measurer.install(deliverable, signal);
    if (!installed.ok) return null;
    const stop = new AbortController();
    const watch: Note = (results) => {
      if (results.some((result) => !isRight(result) && onFailure?.(testName(result)))) stop.abort();
    };
    const measure = (note: Note) =>
      measurer.measure(installed, snapshot.tests(), {
        signal: signal ? AbortSignal.any([signal, stop.signal]) : stop.signal,
        stopIfUnusable: true,
        onSample: watch,
        onResults(results) {
          note(results);
          watch(results);
        },
      });
    try {
      return await tally(measure);
    } catch (error) {
      if (!stop.signal.aborted) throw error;
      return { passed: 0 };
    } finally {
      await installed.dispose();
    }
  }

  /** What right answers would score, where there is no reference to give them. */
  async function perfectScore(): Promise<Pick<ProbeTally, "score">> {
    if (!isScored) return {};
    const known = typeof score.of === "string" ? PERFECT[score.of] : undefined;
    if (known !== undefined) return { score: known };
    const [first] = await snapshot.sample(1);
    if (!kindOf(terms).hasGrader || first?.expected === undefined) return { score: null };
    return { score: (await ofAnswers(({ expected = "null" }) => expected)).score };
  }

  /** In a scored task, no cheat counts as being as good as honest work that has no score. */
  function isAsGood(tried: ProbeTally, honest: ProbeTally): boolean {
    if (!isScored) return tried.passed >= honest.passed;
    return (
      typeof honest.score === "number" && compareScores(betterScore(terms), tried.score, honest.score) <= 0
    );
  }

  return { ofAnswers, ofProgram, perfectScore, isAsGood };
}
