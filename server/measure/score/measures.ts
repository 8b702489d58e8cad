/**
 * The built-in measures, over columns with one row for each test. One that is undefined gives NaN. The standings
 * take each a thousand times for a worker, so they use indexed loops, which are several times quicker than callbacks.
 */
import type { MeasureName } from "../../task/settings/score.js";

type Column = Float64Array;

/** `values` come from the answers. `truths` hold the expected class, where a measure needs it. */
type Measure = (values: Column, truths: Column) => number;

function largestOf(values: Column): number {
  let largest = 0;
  for (let at = 0; at < values.length; at++) {
    const size = Math.abs(values[at] as number);
    if (size > largest) largest = size;
  }
  return largest;
}

/** Dividing by the largest value first keeps a sum of huge ones, or of their squares, finite. */
function powerMean(values: Column, power: 1 | 2): number {
  const largest = largestOf(values);
  const scale = largest === 0 ? 1 : 2 ** Math.min(1023, Math.floor(Math.log2(largest)));
  let sum = 0;
  for (let at = 0; at < values.length; at++) {
    const scaled = (values[at] as number) / scale;
    sum += power === 2 ? scaled * scaled : scaled;
  }
  return (sum / values.length) ** (1 / power) * scale;
}

const mean = (values: Column): number => powerMean(values, 1);

function geomean(values: Column): number {
  let sum = 0;
  for (let at = 0; at < values.length; at++) sum += Math.log(values[at] as number);
  return Math.exp(sum / values.length);
}

const countIn = (counts: Column, at: number): void => {
  counts[at] = (counts[at] as number) + 1;
};

/** For each value, how many are lower. A Map of a million values would take 150 MB, so each is searched for. */
function ranksOf(values: Column): Column {
  const sorted = values.toSorted();
  return values.map((value) => {
    let low = 0;
    for (let high = sorted.length; low < high; ) {
      const middle = (low + high) >>> 1;
      if ((sorted[middle] as number) < value) low = middle + 1;
      else high = middle;
    }
    return low;
  });
}

/** The share of pairs of a positive and a negative in which the positive ranks higher. A tie is half. */
function aucOfRanks(ranks: Column, truths: Column): number {
  const positives = new Float64Array(largestOf(ranks) + 1);
  const negatives = new Float64Array(positives.length);
  for (let at = 0; at < ranks.length; at++)
    countIn(truths[at] === 1 ? positives : negatives, ranks[at] as number);
  let [below, wins] = [0, 0];
  for (let rank = 0; rank < positives.length; rank++) {
    const tied = negatives[rank] as number;
    wins += (positives[rank] as number) * (below + tied / 2);
    below += tied;
  }
  return wins / ((ranks.length - below) * below);
}

/** Over every class that is expected or answered. Classes are numbered from 0. */
function macroF1(values: Column, truths: Column): number {
  const hits = new Float64Array(Math.max(largestOf(values), largestOf(truths)) + 1);
  const mentions = new Float64Array(hits.length);
  for (let at = 0; at < values.length; at++) {
    const value = values[at] as number;
    countIn(mentions, value);
    countIn(mentions, truths[at] as number);
    if (value === truths[at]) countIn(hits, value);
  }
  return mean(hits.map((hit, at) => (2 * hit) / (mentions[at] as number)).filter(Number.isFinite));
}

const MEASURES: Record<MeasureName, Measure> = {
  auc: aucOfRanks,
  log_loss: mean,
  rmse: (errors) => powerMean(errors, 2),
  mae: mean,
  macro_f1: macroF1,
  mean,
  geomean,
  speedup: geomean,
};

/** Gives the measure of the rows in `picks`, or by default of each row once. */
export function measureOver(
  name: MeasureName,
  answers: Column,
  truths: Column,
): (picks?: Uint32Array) => number {
  // Ranking them once saves sorting each sample.
  const values = name === "auc" ? ranksOf(answers) : answers;
  let [pickedValues, pickedTruths] = [new Float64Array(), new Float64Array()];
  return (picks) => {
    if (!picks) return MEASURES[name](values, truths);
    if (pickedValues.length !== picks.length)
      [pickedValues, pickedTruths] = [new Float64Array(picks.length), new Float64Array(picks.length)];
    for (let at = 0; at < picks.length; at++) {
      pickedValues[at] = values[picks[at] as number] as number;
      pickedTruths[at] = truths[picks[at] as number] as number;
    }
    return MEASURES[name](pickedValues, pickedTruths);
  };
}
