/** Claude Code as the agent, in the worker's role sandbox; and as the judge, with no tools at all. */
import { existsSync } from "node:fs";
import { mkdir } from "node:fs/promises";
import { delimiter, join } from "node:path";
import { claudeStatus } from "../../server/loops/claude/command.js";
import { RunError } from "../../server/loops/failure.js";
import type { RoleCall, Side, Workplace } from "../../server/loops/side.js";
import { timerMs } from "../../server/support/clock.js";
import { isWithin } from "../../server/support/paths.js";
import { Refusal } from "../../server/support/refusal.js";
import { objectsDir } from "../../server/support/work-tree.js";
import { createConfinement } from "../worker/confinement.js";
import { briefFor, type Commands } from "./agents.js";
import type { Budget } from "./budget.js";
import type { Job } from "./job.js";
import { progressOf } from "./progress.js";

export interface ClaudeOptions extends Commands {
  /** The command that starts Claude Code. */
  claude: string[];
  /** Folders that the agent's sandbox shows read-only, such as a toolchain or a data set. */
  mounts: string[];
}

function confinementOf({ checkout, env }: Job, { claude, mounts }: ClaudeOptions) {
  const path = (env.PATH ?? "")
    .split(delimiter)
    .filter((dir) => mounts.some((mount) => isWithin(mount, dir)));
  return createConfinement({ env, claude, hidden: [checkout.dir], runtime: { mounts, path } });
}

const callsDir = ({ tree }: Job): string => `${tree.dir}.calls`;

/** Refuses before the baseline, and not after it, if a role that needs Claude Code could not start. */
export async function requireClaude(job: Job, options: ClaudeOptions): Promise<void> {
  const status = await claudeStatus(options.claude, job.env);
  if (status !== "signed_in") {
    const [need, otherwise] = options.agent
      ? ["Without a metric, Claude Code judges each attempt", "add a `metric`, or name a judge with --judge"]
      : ["Claude Code makes the attempts", "name another agent with --agent"];
    const [problem, fix] =
      status === "missing" ? ["installed", "Install it"] : ["signed in", "Sign in with `claude`"];
    throw new Refusal("wrong_state", `${need}, and it is not ${problem}.`, `${fix}, or ${otherwise}.`);
  }
  if (!options.agent) await confinementOf(job, options).check(join(callsDir(job), "check"));
}

/** `timeUp` must interrupt the run. Once it is resumed, the call is refused and its attempt discarded. */
export function claudeSide(
  job: Job,
  budget: Budget,
  options: ClaudeOptions,
  timeUp: () => void,
): Partial<Side> {
  const { checkout, tree } = job;
  const confinement = confinementOf(job, options);

  async function sandbox(call: RoleCall): Promise<Workplace> {
    const { attempt, parent } = progressOf(call);
    const scratchDir = join(callsDir(job), `${call.run.id}-${attempt}`);
    // An interrupted session goes on with the files as it left them.
    if (!existsSync(scratchDir)) await tree.reset(parent);
    await mkdir(scratchDir, { recursive: true });
    const mounts = [await objectsDir(checkout), join(checkout.dir, "node_modules")].filter(existsSync);
    const readOnly = [join(tree.dir, ".claude")].filter(existsSync);
    return confinement.workplace({
      scratchDir,
      mounts,
      workTree: { dir: tree.dir, writable: true, readOnly },
    });
  }

  return {
    async prepare(call) {
      if (budget.leftMs() <= 0) throw new RunError("deadline", "The time budget is spent.");
      const who = call.role === "improver" ? "agent" : "judge";
      const place = who === "agent" ? await sandbox(call) : {};
      const input = { brief: briefFor(job, who, call) };
      const timer = setTimeout(timeUp, timerMs(budget.leftMs()));
      return { ...place, input, release: () => clearTimeout(timer) };
    },
    tolerates: ({ kind }) => ["deadline", "turn_cap", "no_output"].includes(kind),
  };
}
