/**
 * Decides whether a metric really improved. A timing differs from run to run, so one better reading
 * proves nothing. The best commit and the attempt are measured in turns, so that a change in the
 * machine's load falls on both, and a rank test (Mann-Whitney) compares the two sets of readings.
 * The test assumes nothing about the shape of the noise.
 */
import { isBetter } from "./metric.js";
import type { Metric } from "./settings.js";

/** How often the baseline is measured, to learn whether the metric varies. */
export const BASELINE_READINGS = 3;

/** A metric that has not varied needs only this many turns, provided that it repeats exactly. */
const EXACT_TURNS = 2;

/** Four of the checkpoints can reach this, so a change with no effect is kept at most 1.6% of the time. */
const MAX_P_VALUE = 0.004;

/** After so many turns the readings are tested. Above that p-value, more turns are not worth their time. */
const CHECKPOINTS = [
  { turns: 3, giveUpAbove: 0.75 },
  { turns: 5, giveUpAbove: 0.55 },
  { turns: 10, giveUpAbove: 0.3 },
  { turns: 20, giveUpAbove: 0.15 },
  { turns: 40, giveUpAbove: 0 },
];

type MeasuredCommit = "best" | "attempt";
type Readings = Record<MeasuredCommit, number[]>;

export interface GainOptions {
  metric: Metric;
  /** Whether the baseline's readings differed. */
  noisy: boolean;
  /** The best commit's recorded value, and the attempt's first reading. */
  known: Record<MeasuredCommit, number>;
  read: (contender: MeasuredCommit) => Promise<number>;
  random?: () => number;
}

export interface Gain {
  keep: boolean;
  rationale: string;
  /** The attempt's value: the median, where its readings differ. */
  value: number;
}

/** The lower of the two middle values, so that it is one that was really read. */
export const median = (values: readonly number[]): number =>
  values.toSorted((a, b) => a - b)[(values.length - 1) >> 1] as number;

export async function confirmGain({
  metric,
  noisy,
  known,
  read,
  random = Math.random,
}: GainOptions): Promise<Gain> {
  const margin = metric.improve_by ? ` by ${metric.improve_by} or more` : "";
  const looksBetter = isBetter(metric, known.attempt, known.best);
  const atFaceValue = {
    keep: looksBetter,
    rationale: `The metric ${looksBetter ? "beats" : "does not beat"} ${known.best}${margin}.`,
    value: known.attempt,
  };
  if (metric.repeat === false || (!noisy && !looksBetter)) return atFaceValue;

  // The first reading chose this attempt for a closer look, so it does not count as evidence.
  const readings: Readings = { best: [], attempt: [] };
  async function readUpTo(turns: number): Promise<void> {
    while (readings.best.length < turns) {
      const order: MeasuredCommit[] = random() < 0.5 ? ["best", "attempt"] : ["attempt", "best"];
      for (const contender of order) readings[contender].push(await read(contender));
    }
  }

  await readUpTo(EXACT_TURNS);
  const repeats = (contender: MeasuredCommit): boolean =>
    readings[contender].every((value) => value === known[contender]);
  if (!noisy && repeats("best") && repeats("attempt")) return atFaceValue;

  let p = 1;
  for (const { turns, giveUpAbove } of CHECKPOINTS) {
    await readUpTo(turns);
    p = pValue(metric, readings);
    if (p <= MAX_P_VALUE || p > giveUpAbove) break;
  }
  const [value, best] = [median(readings.attempt), median(readings.best)];
  const keep = p <= MAX_P_VALUE && isBetter(metric, value, best);
  const finding = `${keep ? "beats" : "does not beat"} ${best}${margin}`;
  const turns = readings.best.length;
  return {
    keep,
    value,
    rationale: `The metric ${finding} beyond its noise, over ${turns} readings of each.`,
  };
}

const knownOrders = new Map<number, number[]>();

/** The chance that the attempt would win this many pairings of readings if it were no different. */
function pValue({ direction }: Metric, { best, attempt }: Readings): number {
  const sign = direction === "higher" ? 1 : -1;
  const halfWins = (ours: number): number => sum(best.map((theirs) => Math.sign(sign * (ours - theirs)) + 1));
  const wins = Math.floor(sum(attempt.map(halfWins)) / 2); // a tie counts for half
  const orders = knownOrders.get(best.length) ?? ordersByWins(best.length);
  knownOrders.set(best.length, orders);
  return sum(orders.slice(wins)) / sum(orders);
}

const sum = (values: readonly number[]): number => values.reduce((total, value) => total + value, 0);

/** For each number of wins, how many ways of ordering `n` readings of each side give it. */
function ordersByWins(n: number): number[] {
  // These are the coefficients of the product of (1 - q^(n+i)) / (1 - q^i), for i from 1 to n.
  const counts = Array.from({ length: n * n + 1 }, (_, wins) => BigInt(wins === 0));
  const at = (wins: number): bigint => counts[wins] ?? 0n;
  for (let i = 1; i <= n; i++) {
    for (let wins = n * n; wins >= n + i; wins--) counts[wins] = at(wins) - at(wins - n - i);
    for (let wins = i; wins <= n * n; wins++) counts[wins] = at(wins) + at(wins - i);
  }
  return counts.map(Number);
}
