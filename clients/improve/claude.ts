/** Claude Code as the agent, in the sandbox; and as the judge, with no tools at all. */
import { existsSync } from "node:fs";
import { mkdir } from "node:fs/promises";
import {
  CLAUDE_PROBLEMS,
  claudeStatus,
  type EngineHooks,
  type Journal,
  RunError,
  type StepContext,
  type Workplace,
} from "../../server/loops/index.js";
import { timerMs } from "../../server/support/clock.js";
import { Refusal } from "../../server/support/refusal.js";
import { agentBrief, judgeBrief } from "./briefs.js";
import type { TimeBudget } from "./budget.js";
import { type ImproveJob, inSandbox, scratchDirOf } from "./job.js";
import { progressOf } from "./progress.js";

/** Refuses before the baseline, and not after it, if a role that needs Claude Code could not start. */
export async function requireClaude(job: ImproveJob, claude: string[]): Promise<void> {
  const { agent, judge, settings, confinement } = job;
  if (agent && (settings.metric || judge)) return;
  const status = await claudeStatus(claude, job.env);
  if (status !== "signed_in") {
    const [need, otherwise] = agent
      ? ["Without a metric, Claude Code judges each attempt", "add a `metric`, or name a judge with --judge"]
      : ["Claude Code makes the attempts", "name another agent with --agent"];
    const { problem, fix } = CLAUDE_PROBLEMS[status];
    throw new Refusal("wrong_state", `${need}, and it is ${problem}.`, `${fix}, or ${otherwise}.`);
  }
  if (job.confinesCommands && confinement.kind !== "bubblewrap") {
    throw new Refusal(
      "sandbox_unavailable",
      "Without bubblewrap, your checks and metric would run Claude Code's changes as you, unread.",
      "Install bubblewrap (on Linux), or accept that with --unconfined-checks.",
    );
  }
  if (!agent) await confinement.check(scratchDirOf(job, "check"));
}

/** `timeUp` must interrupt the run. Once it is resumed, the call is refused and its attempt discarded. */
export function claudeHooks(
  job: ImproveJob,
  budget: TimeBudget,
  journal: Journal,
  timeUp: () => void,
): Partial<EngineHooks> {
  async function workplaceOf(call: StepContext): Promise<Workplace> {
    const { role, run, step } = call;
    const progress = progressOf(call);
    const scratchDir = scratchDirOf(job, `${run.id}-${step}`);
    if (role === "improver") {
      // An interrupted session goes on with the files as it left them.
      if (!existsSync(scratchDir)) await job.tree.reset(progress.parent);
      await mkdir(scratchDir, { recursive: true });
      return { ...(await inSandbox(job, scratchDir)), input: { brief: agentBrief(job, progress) } };
    }

    // A project may have given the judge tools, or added a role that has some.
    const { tools } = journal.library(run).role(role);
    const place = tools?.length ? await job.confinement.workplace({ scratchDir }) : {};
    return role === "improve-judge" ? { ...place, input: { brief: judgeBrief(job, progress) } } : place;
  }

  return {
    async prepare(call) {
      if (budget.leftMs() <= 0) throw new RunError("deadline", "The time budget is spent.");
      const workplace = await workplaceOf(call);
      const timer = setTimeout(timeUp, timerMs(budget.leftMs()));
      return { ...workplace, release: () => clearTimeout(timer) };
    },
    tolerates: ({ kind }) => ["deadline", "turn_cap", "no_output"].includes(kind),
  };
}
