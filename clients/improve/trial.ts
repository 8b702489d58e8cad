/**
 * Measures one commit. It is checked out afresh, so nothing that an agent left lying about can sway
 * the result, and what is kept is what was measured.
 */
import { copyFile, lstat, mkdir } from "node:fs/promises";
import { dirname, join } from "node:path";
import { splitZ } from "../../server/support/git.js";
import { remove } from "../../server/support/paths.js";
import { truncate } from "../../server/support/text.js";
import { removeWorkedIn } from "../workspace/work-tree.js";
import { artifactsDir, type Job, scratchDirOf } from "./job.js";
import { readMetric, whyUnreadable } from "./metric.js";
import { ARTIFACTS_DIR, type Row } from "./results.js";
import { COMMANDS_SCRATCH, howItFailed, runLine } from "./shell.js";
import { lastLine, someOf } from "./text.js";

export interface Trial extends Pick<Row, "checks" | "metric_value"> {
  /** Why the commit cannot be kept, whatever its metric. */
  fault: string | null;
}

export interface TrialOptions {
  attempt: number;
  commit: string;
  signal: AbortSignal;
  /** When the commands must have ended. */
  deadline: number;
  /** Whether the commands may rewrite this committed file. */
  mayRewrite: (path: string) => boolean;
}

const STAGES = { checks: "The check", run: "The run command", metric: "The metric command" };

/** More than this is a build or an install, not something that anyone will read. */
const MOST_ARTIFACTS = 1000;

/** The record of an attempt, which a judge reads. A made file of the same name must not take its place. */
const OWN_FILE = /^(change\.diff|(agent|judge|checks|run|metric)\.log)(\/|$)/i;

export const listFiles = async ({ tree }: Job, ...flags: string[]): Promise<string[]> =>
  splitZ(await tree.git.run(["ls-files", "-z", ...flags]));

export async function runTrial(job: Job, options: TrialOptions): Promise<Trial> {
  const { attempt, commit, signal, deadline, mayRewrite } = options;
  const { run, metric } = job.settings;
  const artifacts = artifactsDir(job, attempt);
  let stdout = "";

  /** Gives the first fault. The attempt's code runs here, and must not alter what judges it next. */
  async function perform(stage: keyof typeof STAGES, lines: readonly string[]): Promise<string | null> {
    const logFile = `${stage}.log`;
    await remove(join(artifacts, logFile));
    for (const line of lines) {
      const ended = await runLine(job, line, { attempt, logFile, signal, timeoutMs: deadline - Date.now() });
      const what = `${STAGES[stage]} \`${truncate(line, 100)}\``;
      const rewritten = (await listFiles(job, "--modified")).filter((path) => !mayRewrite(path));
      if (rewritten.length > 0) return `${what} changed ${someOf(rewritten)}, which is not editable.`;
      const failed = howItFailed(ended);
      if (failed)
        return `${what} ${failed}. ${truncate(lastLine(ended.stderr) || lastLine(ended.stdout), 200)}`.trim();
      stdout = ended.stdout;
    }
    return null;
  }

  await Promise.all([job.tree.reset(commit), removeWorkedIn(scratchDirOf(job, COMMANDS_SCRATCH))]);
  const failedCheck = await perform("checks", job.checks);
  if (failedCheck) return { fault: failedCheck, checks: "fail", metric_value: null };

  const checks = job.checks.length > 0 ? "pass" : null;
  const fault =
    (run.length > 0 ? await keepingNewFiles(job, artifacts, () => perform("run", run)) : null) ??
    (await perform("metric", metric ? [metric.command] : []));
  if (fault || !metric) return { fault, checks, metric_value: null };
  const value = readMetric(metric, stdout);
  return { fault: value === null ? whyUnreadable(metric) : null, checks, metric_value: value };
}

async function keepingNewFiles<Result>(
  job: Job,
  artifacts: string,
  work: () => Promise<Result>,
): Promise<Result> {
  const before = new Set(await listFiles(job, "--others"));
  const result = await work();
  const made = (await listFiles(job, "--others")).filter((path) => !before.has(path));
  const meant = (path: string): boolean => path.startsWith(`${ARTIFACTS_DIR}/`);
  for (const path of made.length > MOST_ARTIFACTS ? made.filter(meant) : made) {
    const from = join(job.tree.dir, path);
    const name = meant(path) ? path.slice(ARTIFACTS_DIR.length + 1) : path;
    const to = join(artifacts, OWN_FILE.test(name) ? `made-${name}` : name);
    if (!(await lstat(from)).isFile()) continue;
    await mkdir(dirname(to), { recursive: true });
    await copyFile(from, to);
  }
  return result;
}
