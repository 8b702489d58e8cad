/** The built-in roles of the `improve` loop: everything but making a change and judging one without a metric. */
import { z } from "zod";
import { type BuiltIn, builtIn, type StepContext } from "../../server/loops/index.js";
import { remove } from "../../server/support/paths.js";
import { truncate } from "../../server/support/text.js";
import { type Candidate, collect } from "./attempt.js";
import { measureBaseline } from "./baseline.js";
import type { TimeBudget } from "./budget.js";
import { artifactsDir, type ImproveJob } from "./job.js";
import { type MeasuredAttempt, measure } from "./measure.js";
import { isDone } from "./metric.js";
import { outputOf, progressOf } from "./progress.js";
import { type AttemptRow, artifactsOf, keepOnBranch, labelOf, writeResults } from "./results.js";

/** Null when the role gave no answer, as when its time ran out. */
export type Work = { summary: string; fault?: string | null } | null;
export type Judgement = { keep: boolean; rationale: string } | null;

/** A role that needs nothing from the script. */
export const role = (run: (context: StepContext) => unknown): BuiltIn =>
  builtIn({ input: z.object({}), effects: true, run: (_input, context) => run(context) });

async function baseline(job: ImproveJob, { signal }: StepContext) {
  const measured = await measureBaseline(job, signal);
  const { fault, checks, metric_value, spread } = measured;
  const rationale =
    fault ?? `The starting point.${spread ? ` Its metric varied from ${spread.join(" to ")}.` : ""}`;
  const row: AttemptRow = {
    attempt: labelOf(0),
    status: "baseline",
    checks,
    metric_value,
    commit: job.start,
    artifacts: artifactsOf(0),
    rationale,
  };
  await keepOnBranch(job.checkout, job.start);
  await writeResults(job.checkout.dir, [row]);
  return { ...measured, row };
}

async function open(job: ImproveJob, budget: TimeBudget, context: StepContext) {
  const { attempt, best } = progressOf(context);
  const { max_attempts: maxAttempts } = job.settings;
  if (isDone(job.settings, best.metric_value)) return { stop: "done_when" };
  if (maxAttempts > 0 && attempt > maxAttempts) return { stop: "max_attempts" };
  if (budget.leftMs() <= 0) return { stop: "time_budget" };
  await remove(artifactsDir(job, attempt));
  return { stop: null };
}

async function checkScope(job: ImproveJob, budget: TimeBudget, context: StepContext): Promise<Candidate> {
  const work = outputOf<Work>(context, "improver");
  const candidate = await collect(job, progressOf(context), work?.summary ?? "");
  const fault = work
    ? work.fault
    : `The agent ${budget.leftMs() > 0 ? "gave no answer" : "ran out of time"}.`;
  return fault ? { fault, commit: null } : candidate;
}

function check(job: ImproveJob, budget: TimeBudget, context: StepContext): Promise<MeasuredAttempt> {
  const { commit } = outputOf<Candidate>(context, "improve-scope");
  return measure(job, progressOf(context), commit as string, {
    signal: context.signal,
    leftMs: budget.leftMs(),
  });
}

function verdictOn(job: ImproveJob, trial: MeasuredAttempt, context: StepContext): NonNullable<Judgement> {
  if (trial.fault) return { keep: false, rationale: trial.fault };
  if (job.settings.metric) return trial.gain ?? { keep: false, rationale: "Its gain was not confirmed." };
  return (
    outputOf<Judgement>(context, "improve-judge") ?? { keep: false, rationale: "The judge gave no answer." }
  );
}

async function decide(job: ImproveJob, context: StepContext): Promise<{ row: AttemptRow }> {
  const { attempt, parent, rows } = progressOf(context);
  const candidate = outputOf<Candidate>(context, "improve-scope");
  const trial = candidate.fault
    ? { ...candidate, checks: null, metric_value: null }
    : outputOf<MeasuredAttempt>(context, "improve-checker");
  const { keep, rationale } = verdictOn(job, trial, context);
  const summary = outputOf<Work>(context, "improver")?.summary;

  const row: AttemptRow = {
    attempt: labelOf(attempt),
    status: keep ? "keep" : "discard",
    checks: trial.checks,
    metric_value: trial.metric_value,
    commit: keep ? trial.commit : null,
    artifacts: artifactsOf(attempt),
    rationale: summary ? `${rationale} Tried: ${truncate(summary, 300)}` : rationale,
  };
  if (row.commit) await keepOnBranch(job.checkout, row.commit, parent);
  await writeResults(job.checkout.dir, [...rows, row]);
  return { row };
}

export const improveRoles = (job: ImproveJob, budget: TimeBudget): Record<string, BuiltIn> => ({
  "improve-baseline": role((context) => baseline(job, context)),
  "improve-opener": role((context) => open(job, budget, context)),
  "improve-scope": role((context) => checkScope(job, budget, context)),
  "improve-checker": role((context) => check(job, budget, context)),
  "improve-decider": role((context) => decide(job, context)),
});
