import type { Lab } from "./lab.js";

/** Does the work once, and gives the milliseconds that count. */
export type Trial = () => Promise<number>;

export interface Target {
  text: string;
  /** The figure that the target is about, and whether it holds. */
  judge(oursMs: number, baselineMs: number): { figure: string; met: boolean };
}

export interface Prepared {
  ours: Trial;
  baseline?: Trial;
  /** The server's highest resident memory, asked for after the last round. */
  peakMb?: () => number;
}

export interface Row {
  name: string;
  work: string;
  baseline?: string;
  target?: Target;
  mostMb?: number;
  /** For slow rows: this many rounds at most, and none to warm up. */
  rounds?: number;
  prepare(lab: Lab): Promise<Prepared>;
}

export const timesItsRate = (least: number): Target => ({
  text: `at least ${least}x its rate`,
  judge: (ours, baseline) => ({ figure: `${(baseline / ours).toFixed(2)}x`, met: baseline / ours >= least }),
});

export const timesItsTime = (most: number): Target => ({
  text: `at most ${most}x its time`,
  judge: (ours, baseline) => ({ figure: `${(ours / baseline).toFixed(2)}x`, met: ours / baseline <= most }),
});

export const moreMs = (most: number): Target => ({
  text: `at most ${most} ms more`,
  judge: (ours, baseline) => ({ figure: `+${Math.round(ours - baseline)} ms`, met: ours - baseline <= most }),
});

export const underMs = (most: number): Target => ({
  text: `under ${most} ms`,
  judge: (ours) => ({ figure: `${Math.round(ours)} ms`, met: ours < most }),
});

export async function timed(work: () => Promise<unknown>): Promise<number> {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

export const percentile = (values: readonly number[], share: number): number =>
  values.toSorted((a, b) => a - b)[Math.ceil(values.length * share) - 1] ?? Number.NaN;
