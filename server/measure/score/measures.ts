/** The built-in measures, over columns with one row for each test. One that is undefined gives NaN. */
import type { MeasureName } from "../../task/settings/score.js";

type Column = Float64Array;

/** `values` come from the answers. `truths` hold the expected class, where a measure needs it. */
type Measure = (values: Column, truths: Column) => number;

/** Dividing by the largest value first keeps a sum of huge ones, or of their squares, finite. */
function powerMean(values: Column, power: 1 | 2): number {
  const largest = values.reduce((most, value) => Math.max(most, Math.abs(value)), 0);
  const scale = largest === 0 ? 1 : 2 ** Math.min(1023, Math.floor(Math.log2(largest)));
  const sum = values.reduce((total, value) => total + (value / scale) ** power, 0);
  return (sum / values.length) ** (1 / power) * scale;
}

const mean = (values: Column): number => powerMean(values, 1);

const geomean = (values: Column): number =>
  Math.exp(values.reduce((sum, value) => sum + Math.log(value), 0) / values.length);

/** The share of pairs of a positive and a negative in which the positive ranks higher. A tie is half. */
function auc(values: Column, truths: Column): number {
  const sorted = (truth: number): Column => values.filter((_, at) => truths[at] === truth).sort();
  const [positives, negatives] = [sorted(1), sorted(0)];
  let [below, notAbove, wins] = [0, 0, 0];
  for (const value of positives) {
    while ((negatives[below] ?? Infinity) < value) below++;
    while ((negatives[notAbove] ?? Infinity) <= value) notAbove++;
    wins += (below + notAbove) / 2;
  }
  return wins / (positives.length * negatives.length);
}

/** Over every class that is expected or answered. Classes are numbered from 0. */
function macroF1(values: Column, truths: Column): number {
  const highest = (column: Column): number => column.reduce((most, value) => Math.max(most, value), 0);
  const hits = new Float64Array(Math.max(highest(values), highest(truths)) + 1);
  const mentions = new Float64Array(hits.length);
  const count = (column: Column, at: number) => (column[at] = (column[at] as number) + 1);
  values.forEach((value, at) => {
    count(mentions, value);
    count(mentions, truths[at] as number);
    if (value === truths[at]) count(hits, value);
  });
  return mean(hits.map((hit, at) => (2 * hit) / (mentions[at] as number)).filter(Number.isFinite));
}

export const MEASURES: Record<MeasureName, Measure> = {
  auc,
  log_loss: mean,
  rmse: (errors) => powerMean(errors, 2),
  mae: mean,
  macro_f1: macroF1,
  mean,
  geomean,
  speedup: geomean,
};
