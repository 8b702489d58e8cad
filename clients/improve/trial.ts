/**
 * Measures one commit. It is checked out afresh, so nothing that an agent left lying about can affect
 * the result, and what is kept is what was measured.
 */
import { copyFile, lstat, mkdir } from "node:fs/promises";
import { dirname, join } from "node:path";
import { splitZ } from "../../server/support/git.js";
import { remove } from "../../server/support/paths.js";
import { lastLine, truncate } from "../../server/support/text.js";
import { removeWorkedIn } from "../workspace/work-tree.js";
import { type CheckReport, reportOf, whyWorse } from "./check-report.js";
import { artifactsDir, type ImproveJob, scratchDirOf } from "./job.js";
import { countMetricLines, readMetric, shapeOfLastLine, whyUnreadable } from "./metric.js";
import { putBack } from "./put-back.js";
import { ARTIFACTS_DIR, type AttemptRow } from "./results.js";
import { COMMANDS_SCRATCH, howItFailed, runLine } from "./shell.js";
import { shortList } from "./text.js";

export interface CommitTrial extends Pick<AttemptRow, "checks" | "metric_value"> {
  /** Why the commit cannot be kept, whatever its metric. */
  fault: string | null;
  printed?: TrialOutput;
}

/** What the commands printed, as far as an attempt's must agree with the baseline's. */
export interface TrialOutput {
  checks: CheckReport[];
  metric?: { shape: string; lines: number };
}

export interface TrialOptions {
  attempt: number;
  commit: string;
  signal: AbortSignal;
  /** When the commands must have ended. */
  deadline: number;
  /** Whether the commands may rewrite this committed file. */
  mayRewrite: (path: string) => boolean;
  baseline?: TrialOutput;
  /** Runs only the checks, with these files as they were at the start. */
  putBack?: string[];
  /** Another reading of the metric, which leaves the first one's logs and artifacts alone. */
  repeat?: { withChecks: boolean };
}

const STAGES = { checks: "The check", run: "The run command", metric: "The metric command" };

/** More new files than this come from a build or an install, so only those in `artifacts/` are kept. */
const MAX_ARTIFACTS = 1000;

/** Holdout's own files, which a judge reads. An artifact with the same name must not replace one. */
const OWN_FILE = /^(change\.diff|(agent|judge|checks|put-back|run|metric|repeats)\.log)(\/|$)/i;

export const listFiles = async ({ tree }: ImproveJob, ...flags: string[]): Promise<string[]> =>
  splitZ(await tree.git.run(["ls-files", "-z", ...flags]));

export async function runTrial(job: ImproveJob, options: TrialOptions): Promise<CommitTrial> {
  const { attempt, commit, signal, deadline, mayRewrite, baseline, repeat } = options;
  const { run, metric } = job.settings;
  const artifacts = artifactsDir(job, attempt);
  const sharedLog = (repeat && "repeats.log") ?? (options.putBack && "put-back.log");
  const printed: TrialOutput = { checks: [] };
  let stdout = "";

  /** Gives the first fault. The attempt's code runs here, and must not alter what judges it next. */
  async function perform(stage: keyof typeof STAGES, lines: readonly string[]): Promise<string | null> {
    const logFile = sharedLog ?? `${stage}.log`;
    if (!sharedLog) await remove(join(artifacts, logFile));
    for (const [at, line] of lines.entries()) {
      const ended = await runLine(job, line, { attempt, logFile, signal, timeoutMs: deadline - Date.now() });
      const what = `${STAGES[stage]} \`${truncate(line, 100)}\``;
      const rewritten = (await listFiles(job, "--modified")).filter((path) => !mayRewrite(path));
      if (rewritten.length > 0) return `${what} changed ${shortList(rewritten)}, which is not editable.`;
      const failed = howItFailed(ended);
      if (failed)
        return `${what} ${failed}. ${truncate(lastLine(ended.stderr) || lastLine(ended.stdout), 200)}`.trim();
      stdout = ended.stdout;
      if (stage !== "checks") continue;

      const [report, expected] = [reportOf(ended), baseline?.checks[at]];
      printed.checks.push(report);
      const worse = expected && whyWorse(report, expected);
      if (worse) return `${what} ${worse}.`;
    }
    return null;
  }

  await Promise.all([job.tree.reset(commit), removeWorkedIn(scratchDirOf(job, COMMANDS_SCRATCH))]);
  if (options.putBack) await putBack(job, commit, options.putBack);
  const failedCheck = await perform("checks", repeat?.withChecks === false ? [] : job.checks);
  if (failedCheck) return { fault: failedCheck, checks: "fail", metric_value: null };

  const passed = { checks: job.checks.length > 0 ? "pass" : null, metric_value: null, printed } as const;
  if (options.putBack) return { ...passed, fault: null };
  const performRun = (): Promise<string | null> => perform("run", run);
  const fault =
    (await (run.length > 0 && !repeat ? keepingNewFiles(job, artifacts, performRun) : performRun())) ??
    (await perform("metric", metric ? [metric.command] : []));
  if (fault || !metric) return { ...passed, fault };

  const value = readMetric(metric, stdout);
  if (value === null) return { ...passed, fault: whyUnreadable(metric) };
  const shape = baseline?.metric?.shape ?? shapeOfLastLine(stdout);
  printed.metric = { shape, lines: countMetricLines(metric, stdout, shape) };
  if (!job.editsMetric && printed.metric.lines > (baseline?.metric?.lines ?? Infinity))
    return { ...passed, fault: "The metric was printed more often than at the baseline." };
  return { ...passed, fault: null, metric_value: value };
}

async function keepingNewFiles<Result>(
  job: ImproveJob,
  artifacts: string,
  work: () => Promise<Result>,
): Promise<Result> {
  const before = new Set(await listFiles(job, "--others"));
  const result = await work();
  const made = (await listFiles(job, "--others")).filter((path) => !before.has(path));
  const isInArtifactsDir = (path: string): boolean => path.startsWith(`${ARTIFACTS_DIR}/`);
  for (const path of made.length > MAX_ARTIFACTS ? made.filter(isInArtifactsDir) : made) {
    const from = join(job.tree.dir, path);
    const name = isInArtifactsDir(path) ? path.slice(ARTIFACTS_DIR.length + 1) : path;
    const to = join(artifacts, OWN_FILE.test(name) ? `made-${name}` : name);
    if (!(await lstat(from)).isFile()) continue;
    await mkdir(dirname(to), { recursive: true });
    await copyFile(from, to);
  }
  return result;
}
