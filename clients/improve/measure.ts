/** Everything that an attempt's commit must get through before it is kept, apart from a judge. */
import { MINUTE_MS } from "../../server/support/clock.js";
import { commitTree } from "../../server/support/git-commit.js";
import type { Candidate } from "./attempt.js";
import { type BaselineTrial, repeatOf } from "./baseline.js";
import type { ImproveJob } from "./job.js";
import { confirmGain, type Gain } from "./noise.js";
import type { ImproveProgress } from "./progress.js";
import { addsForcedExit, putBackLists } from "./put-back.js";
import { shortList } from "./text.js";
import { type CommitTrial, runTrial, type TrialOptions } from "./trial.js";

export interface MeasuredAttempt extends CommitTrial, Candidate {
  gain?: Gain;
}

/** One attempt that hangs must not use up the whole budget. */
const trialLimitMs = ({ duration_ms }: BaselineTrial): number => Math.max(10 * duration_ms, 5 * MINUTE_MS);

class FailedReading extends Error {}

export async function measure(
  job: ImproveJob,
  { attempt, parent, baseline, best }: ImproveProgress,
  candidate: string,
  limits: { signal: AbortSignal; leftMs: number },
): Promise<MeasuredAttempt> {
  const budgetEnd = Date.now() + limits.leftMs;
  const trialOf = (
    commit: string,
    options?: Pick<TrialOptions, "putBack" | "repeat">,
  ): Promise<CommitTrial> =>
    runTrial(job, {
      attempt,
      commit,
      signal: limits.signal,
      deadline: Math.min(budgetEnd, Date.now() + trialLimitMs(baseline)),
      mayRewrite: (path) => job.scope.allows(path) || baseline.rewritten.includes(path),
      baseline: baseline.printed,
      ...options,
    });

  const trial = await trialOf(candidate);
  const discard = (fault: string): MeasuredAttempt => ({ ...trial, fault, commit: null });
  if (trial.fault) return discard(trial.fault);
  const commit = await withCompanions(job, parent, candidate);

  const exits = await addsForcedExit(job, parent, commit);
  if (exits) return discard(`It adds a forced exit to ${exits}, which can hide a failing check.`);
  for (const putBack of job.checks.length > 0 ? await putBackLists(job, parent, commit) : []) {
    const { fault } = await trialOf(commit, { putBack });
    if (fault) return { ...discard(`With ${shortList(putBack)} put back: ${fault}`), checks: "fail" };
  }

  const { metric } = job.settings;
  if (!metric) return { ...trial, commit };
  try {
    const gain = await confirmGain({
      metric,
      noisy: baseline.spread !== undefined,
      known: { best: best.metric_value as number, attempt: trial.metric_value as number },
      async read(contender) {
        const again = await trialOf(contender === "best" ? parent : commit, { repeat: repeatOf(baseline) });
        if (again.metric_value !== null) return again.metric_value;
        throw new FailedReading(`When the ${contender} was measured again: ${again.fault}`);
      },
    });
    return { ...trial, commit, gain, metric_value: gain.value };
  } catch (error) {
    if (error instanceof FailedReading) return discard(error.message);
    throw error;
  }
}

/** The commit, with what the commands have just written to companion files. */
async function withCompanions(
  { checkout, tree, scope }: ImproveJob,
  parent: string,
  commit: string,
): Promise<string> {
  const companions = (await tree.changes()).filter((path) => scope.isCompanion(path) && scope.allows(path));
  if (companions.length === 0) return commit;
  const message = await checkout.run(["show", "--no-patch", "--no-show-signature", "--format=%s", commit]);
  const refreshed = await tree.commit({ parent: commit, message, paths: companions });
  return commitTree(checkout, { tree: `${refreshed}^{tree}`, parent, message });
}
