/** What the owner's own commands do on the starting commit. Every attempt is compared with this. */
import type { ImproveJob } from "./job.js";
import { BASELINE_READINGS, median } from "./noise.js";
import { type CommitTrial, listFiles, runTrial } from "./trial.js";

export interface BaselineTrial extends CommitTrial {
  /** New files and folders that they leave, such as caches. An agent that runs them is not blamed for these. */
  leftovers: string[];
  /** Committed files that they rewrite. */
  rewritten: string[];
  duration_ms: number;
  /** The lowest and the highest reading of the metric, if they differ. */
  spread?: [number, number];
}

const CACHE = /(^|\/)(__pycache__|\.\w+_cache|\.coverage|coverage|\.hypothesis)(\/|$)/;

/** The checks are repeated with the metric only if they may have built something that it needs. */
export const repeatOf = ({ leftovers, rewritten }: BaselineTrial) => ({
  withChecks: [...leftovers, ...rewritten].some((path) => !CACHE.test(path)),
});

export async function measureBaseline(job: ImproveJob, signal: AbortSignal): Promise<BaselineTrial> {
  const started = Date.now();
  const options = { attempt: 0, commit: job.start, signal, deadline: Infinity, mayRewrite: () => true };
  const first: BaselineTrial = {
    ...(await runTrial(job, options)),
    leftovers: await listFiles(job, "--others", "--directory"),
    rewritten: await listFiles(job, "--modified"),
    duration_ms: Date.now() - started,
  };
  if (first.metric_value === null || job.settings.metric?.repeat === false) return first;

  const readings = [first.metric_value];
  while (readings.length < BASELINE_READINGS) {
    const again = await runTrial(job, { ...options, repeat: repeatOf(first) });
    if (again.metric_value === null) return { ...first, ...again };
    readings.push(again.metric_value);
  }
  const [low, high] = [Math.min(...readings), Math.max(...readings)];
  return { ...first, metric_value: median(readings), ...(low < high && { spread: [low, high] }) };
}
