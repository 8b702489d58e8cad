/** The two roles that need judgement: the agent and the judge. Each is Claude Code, or a command that the owner names. */
import type { BuiltIn, StepContext } from "../../server/loops/index.js";
import { wasNotStarted } from "../../server/support/process.js";
import { Refusal } from "../../server/support/refusal.js";
import { lastLine, truncate } from "../../server/support/text.js";
import { agentBrief, judgeBrief } from "./briefs.js";
import type { TimeBudget } from "./budget.js";
import type { AgentCommands, ImproveJob } from "./job.js";
import { progressOf } from "./progress.js";
import { type Judgement, role, type Work } from "./roles.js";
import { howItFailed, runLine } from "./shell.js";

export function commandRoles(job: ImproveJob, budget: TimeBudget): Record<string, BuiltIn> {
  const { agent, judge } = job;

  async function ask(who: keyof AgentCommands, line: string, context: StepContext) {
    const progress = progressOf(context);
    const { attempt } = progress;
    const ended = await runLine(job, line, {
      attempt,
      logFile: `${who}.log`,
      input: (who === "agent" ? agentBrief : judgeBrief)(job, progress),
      signal: context.signal,
      timeoutMs: budget.leftMs(),
    });
    if (attempt > 1 || !wasNotStarted(ended.exitCode)) {
      return { ...ended, said: truncate(lastLine(ended.stdout), 1000) };
    }
    const hint = "It runs in a fresh checkout, so commit the script or give its absolute path.";
    throw new Refusal("bad_input", `The ${who} could not be started: ${lastLine(ended.stderr)}.`, hint);
  }

  async function work(line: string, context: StepContext): Promise<Work> {
    // A command cannot resume where it was interrupted, so it starts over.
    await job.tree.reset(progressOf(context).parent);
    const ended = await ask("agent", line, context);
    const failed = howItFailed(ended);
    return { summary: ended.said, fault: failed ? `The agent ${failed}.` : null };
  }

  async function judgement(line: string, context: StepContext): Promise<Judgement> {
    const ended = await ask("judge", line, context);
    const failed = howItFailed(ended);
    return { keep: !failed, rationale: ended.said || `The judge ${failed ?? "agreed"}.` };
  }

  return {
    ...(agent && { improver: role((context) => work(agent, context)) }),
    ...(judge && { "improve-judge": role((context) => judgement(judge, context)) }),
  };
}
