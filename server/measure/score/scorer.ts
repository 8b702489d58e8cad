/**
 * A score is computed from stored results, in the benchmark's order, once every test has one. So it
 * cannot depend on batches, runners or a restart. If any test has no usable answer there is no score:
 * leaving a test out, or putting a default in its place, could reward skipping the hard ones.
 */
import { BASE_LAYER } from "../../../benchmark-store/test.js";
import type { Snapshot } from "../../benchmark/types.js";
import { betterScore, type Direction, roundScore, type ScoreSettings } from "../../task/settings/score.js";
import type { BenchmarkTerms } from "../../task/sheet.js";
import type { Measurer } from "../measurer.js";
import type { Results, TestWithResult } from "../results/results.js";
import type { TestGroups } from "../types.js";
import { measureOver } from "./measures.js";
import { rowOf } from "./rows.js";

/** One measurement's results for a set of tests, ready to be scored whole or resampled. */
export interface Scorable {
  tests: number;
  /** Whether each call of `score` starts the owner's command. */
  isCostly: boolean;
  /**
   * Not rounded. `picks` are places in the set, from 0, and may repeat; by default each is taken once.
   * Null where the measure is undefined, as AUC is for a single class.
   */
  score: (picks?: Uint32Array) => Promise<number | null>;
}

export interface Scoring {
  terms: BenchmarkTerms;
  results: Pick<Results, "withTests" | "summary">;
  measurer: Pick<Measurer, "runScoreCommand">;
  signal?: AbortSignal;
}

/** Null if one of `tests` has no usable answer under `key`. `tests` may be called more than once. */
export async function loadScorable(
  { terms, results, measurer, signal }: Omit<Scoring, "results"> & { results: Pick<Results, "withTests"> },
  key: string,
  tests: () => TestGroups,
): Promise<Scorable | null> {
  const { of } = terms.score as ScoreSettings;
  const [values, truths] = [[] as number[], [] as number[]];
  const classes = new Map<string, number>();
  function numbered(cell: number | string): number {
    if (typeof cell === "number") return cell;
    if (!classes.has(cell)) classes.set(cell, classes.size);
    return classes.get(cell) as number;
  }
  for await (const group of results.withTests(key, tests())) {
    for (const { test, result } of group) {
      const row = result && rowOf(terms, test, result);
      if (!row) return null;
      values.push(numbered(row.value));
      truths.push(numbered(row.truth ?? 0));
    }
  }

  async function byCommand(picks?: Uint32Array): Promise<number | null> {
    const all = results.withTests(key, tests());
    return (await measurer.runScoreCommand(picks ? repeated(all, picks, values.length) : all, signal)).score;
  }
  const compute =
    typeof of === "string" ? measureOver(of, new Float64Array(values), new Float64Array(truths)) : byCommand;

  return {
    tests: values.length,
    isCostly: typeof of !== "string",
    async score(picks) {
      const score = await compute(picks);
      return Number.isFinite(score) ? score : null;
    },
  };
}

async function* repeated(groups: AsyncIterable<TestWithResult[]>, picks: Uint32Array, tests: number) {
  const times = new Uint32Array(tests);
  for (const at of picks) times[at] = (times[at] as number) + 1;
  let at = 0;
  for await (const group of groups)
    yield group.flatMap((one) => Array<TestWithResult>(times[at++] ?? 0).fill(one));
}

/** Rounded as it is published. Null if one of `tests` has no usable answer. */
export async function roundedScore(
  ...[scoring, key, tests]: Parameters<typeof loadScorable>
): Promise<number | null> {
  const scorable = await loadScorable(scoring, key, tests);
  return scorable && roundScore(await scorable.score(), scoring.terms.score as ScoreSettings);
}

/** The fields that a score adds to a result. There are none where the terms have no score. */
export interface ScoreFields {
  score?: number | null;
  score_better?: Direction;
  score_spread?: number;
}

/** Over the active tests of the base layer, rounded. With no `key`, nothing was measured. */
export async function scoreFields(
  scoring: Scoring,
  key: string | null,
  snapshot: Snapshot,
): Promise<ScoreFields> {
  const { score } = scoring.terms;
  if (!score) return {};
  const base = () => snapshot.tests({ layers: [BASE_LAYER] });

  const fields = {
    score: key === null ? null : await roundedScore(scoring, key, base),
    score_better: betterScore(scoring.terms),
  };
  if (key === null || fields.score === null || score.of !== "speedup" || score.repeats === 1) return fields;
  const { metrics } = await scoring.results.summary(
    key,
    snapshot.layers.filter(({ id }) => id === BASE_LAYER),
  );
  const spread = metrics.find(({ name }) => name === "spread")?.mean ?? 0;
  // The deliverable can influence the spread, so it is rounded to one of 101 values.
  return { ...fields, score_spread: Math.round(Math.min(1, spread) * 100) / 100 };
}
