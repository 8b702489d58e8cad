/**
 * Whether two rows really differ, or only by the luck of which tests there are. Both met the same tests, so
 * the intervals are paired: a test that is hard for everyone widens nothing.
 */
import { createCipheriv } from "node:crypto";
import type { Scorable } from "../measure/score/scorer.js";
import { Refusal } from "../support/refusal.js";
import { pacer } from "../support/turns.js";
import type { Gap } from "./schemas.js";

type Interval = Pick<Gap, "difference" | "low" | "high">;

const Z_95 = 1.96;
const SAMPLES = { most: 1000, least: 100, picksInAll: 10_000_000 };

/** For two lists of passes (1) and failures (0): the adjusted Wald interval of Agresti and Min (2005). */
export function pairedShares(a: Uint8Array, b: Uint8Array): Interval {
  let [onlyA, onlyB] = [0, 0];
  a.forEach((passed, at) => {
    if (passed && !b[at]) onlyA++;
    if (!passed && b[at]) onlyB++;
  });
  const [lead, pairs] = [onlyA - onlyB, a.length + 2];
  const margin = (Z_95 * Math.sqrt(onlyA + onlyB + 1 - lead ** 2 / pairs)) / pairs;
  const [low, high] = [Math.max(-1, lead / pairs - margin), Math.min(1, lead / pairs + margin)];
  return { difference: lead / a.length, low, high };
}

/** The places that each bootstrap sample picks. They depend only on the number of tests. */
function* drawSamples(tests: number, samples: number): Generator<Uint32Array> {
  // A cipher's key stream is Node's one seeded source of random bytes.
  const random = createCipheriv("aes-128-ctr", Buffer.alloc(16), Buffer.alloc(16));
  const zeros = Buffer.alloc(4 * tests);
  for (let sample = 0; sample < samples; sample++) {
    const picks = new Uint32Array(new Uint8Array(random.update(zeros)).buffer);
    for (let at = 0; at < tests; at++) picks[at] = (picks[at] as number) % tests;
    yield picks;
  }
}

/**
 * The score of the whole set, then of each bootstrap sample; NaN where it has none. Two measurements of one set
 * meet the same samples, so they are paired. Give each the same `drawn`, and those are drawn only once.
 */
export async function resample(
  { tests, isCostly, score }: Scorable,
  drawn: Uint32Array[] = [],
): Promise<Float64Array> {
  const affordable = isCostly ? 0 : Math.floor(SAMPLES.picksInAll / tests);
  const samples = Math.min(SAMPLES.most, Math.max(SAMPLES.least, affordable));
  const isDrawn = drawn.length === samples;
  const scores = [await score()];
  const pace = pacer();
  for (const picks of isDrawn ? drawn : drawSamples(tests, samples)) {
    if (!isDrawn && samples <= affordable) drawn.push(picks);
    scores.push(await score(picks));
    await pace();
  }
  return Float64Array.from(scores, (each) => each ?? NaN);
}

/** For two results of `resample`: the difference, give or take its standard error over the samples. */
export function pairedScores(a: Float64Array, b: Float64Array): Interval {
  const [difference = NaN, ...all] = a.map((score, at) => score - (b[at] as number));
  const samples = all.filter(Number.isFinite);
  const mean = samples.reduce((sum, value) => sum + value, 0) / samples.length;
  const variance = samples.reduce((sum, value) => sum + (value - mean) ** 2, 0) / (samples.length - 1);
  const margin = samples.length > 1 ? Z_95 * Math.sqrt(variance) : NaN;
  return { difference, low: difference - margin, high: difference + margin };
}

/** Compares each row with the row of the worker `against`, or else with the row above it. */
export async function withGaps<Row extends { worker: string }, Sample>(
  rows: Row[],
  against: string | undefined,
  sampleOf: (row: Row) => Promise<Sample | undefined>,
  compare: (a: Sample, b: Sample) => Interval,
): Promise<(Row & { gap?: Gap })[]> {
  const fixed = rows.findIndex(({ worker }) => worker.toLowerCase() === against?.toLowerCase());
  if (against !== undefined && fixed < 0)
    throw new Refusal("not_found", `${against} has no row in the standings.`, "Name a worker that has one.");
  if (rows.length < 2) return rows;
  const samples: (Sample | undefined)[] = [];
  for (const row of rows) samples.push(await sampleOf(row));

  return rows.map((row, at) => {
    const other = fixed < 0 ? at - 1 : fixed;
    const [own, theirs] = [samples[at], samples[other]];
    if (other === at || !own || !theirs) return row;
    const { difference, low, high } = compare(own, theirs);
    if (![difference, low, high].every(Number.isFinite)) return row;
    const short = (value: number): number => Number(value.toPrecision(3));
    const gap = {
      difference: short(difference),
      low: short(low),
      high: short(high),
      significant: low > 0 || high < 0,
    };
    return { ...row, gap: { from: (rows[other] as Row).worker, ...gap } };
  });
}
