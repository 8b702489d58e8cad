/** One Claude Code process, from its start to the journal's record of it. */
import { randomUUID } from "node:crypto";
import { mkdir, readdir } from "node:fs/promises";
import { homedir, tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import type { Clock } from "../../../support/clock.js";
import { remove } from "../../../support/paths.js";
import { type ProcessResult, type RunningProcess, startProcess } from "../../../support/process.js";
import { codeOf, messageOf } from "../../../support/refusal.js";
import { msInOurTools } from "../../engine/allowance.js";
import { RunError } from "../../failure.js";
import { type Step, totalUsage } from "../../records.js";
import { launch } from "../launch.js";
import type { Assignment } from "../performer.js";
import { FIXED_ENV, flagsFor, type Invocation, promptFor, RESUME_PROMPT, TOKEN_VARIABLE } from "./command.js";
import type { Grant } from "./listener.js";
import { type NextAction, nextActionOf, notInstalled } from "./next-action.js";
import { followStream, type Stream } from "./stream.js";

export interface ClaudeOptions {
  claude: readonly string[];
  env: NodeJS.ProcessEnv;
  clock: Clock;
}

type Session = NonNullable<Step["session"]>;

const WATCH_MS = 250;
/** Claude Code's own ten retries take minutes, even with a wrong key. We wait out outages ourselves. */
const RETRIES = "2";

/** Gives nothing if the run's time ran out first. */
export async function runClaude(
  options: ClaudeOptions,
  assignment: Assignment,
  shareUsd: number,
  grant?: Grant,
): Promise<NextAction | undefined> {
  const { role, allowance, step, record } = assignment;
  const session = step().session ?? { id: randomUUID(), cost_usd: 0, turns: 0 };
  if (shareUsd <= 0)
    throw new RunError("cost_cap", `The cost cap was reached before ${role.name} could answer.`);
  if (session.turns >= role.max_turns) throw new RunError("turn_cap", `${role.name} used all its turns.`);
  const invocation = {
    maxTurns: role.max_turns - session.turns,
    maxCostUsd: shareUsd,
    session: session.id,
    resume: step().session !== null,
    mcpUrl: grant?.url,
  };
  record({ session, attempts: step().attempts + 1 });

  // Named for the session, so that what a killed server left is found again.
  const emptyFolder = join(tmpdir(), `holdout-role-${session.id}`);
  const stream = followStream(options.clock);
  try {
    await remove(emptyFolder);
    await mkdir(emptyFolder, { mode: 0o700 });
    const running = start(options, assignment, invocation, emptyFolder, grant?.token);
    const ended = await watch(running, stream, options.clock, allowance.leftMs());
    return ended && nextActionOf(role.name, stream, ended);
  } catch (error) {
    throw ["ENOENT", "EACCES"].includes(codeOf(error) ?? "") ? notInstalled(messageOf(error)) : error;
  } finally {
    await remove(emptyFolder);
    record(withSpending(step(), session, stream), stream.transcript);
  }
}

function start(
  { claude, env }: ClaudeOptions,
  assignment: Assignment,
  invocation: Invocation,
  emptyFolder: string,
  token = "",
): RunningProcess {
  const { workplace, hostTools, input, signal } = assignment;
  const { argv, options } = launch([...claude, ...flagsFor(assignment, invocation)], env, {
    ...workplace,
    cwd: (hostTools && workplace.cwd) || emptyFolder,
    env: {
      CLAUDE_CODE_MAX_RETRIES: env.CLAUDE_CODE_MAX_RETRIES ?? RETRIES,
      ...workplace.env,
      ...FIXED_ENV,
      [TOKEN_VARIABLE]: token,
    },
  });
  const prompt = invocation.resume ? RESUME_PROMPT : promptFor(input);
  return startProcess(argv, { ...options, input: prompt, signal, keepBytes: 4096 });
}

async function watch(
  running: RunningProcess,
  stream: Stream,
  clock: Clock,
  allowedMs: number,
): Promise<ProcessResult | undefined> {
  const deadline = clock() + allowedMs;
  let late = false;
  const timer = setInterval(() => {
    late ||= clock() - msInOurTools(stream.toolCalls()) >= deadline;
    if (late) running.stop();
  }, WATCH_MS);
  createInterface({ input: running.child.stdout }).on("line", (line) => {
    stream.read(line);
    if (stream.lacksTools) running.stop();
  });
  const ended = await running.result.finally(() => clearInterval(timer));
  return late && !stream.result ? undefined : ended;
}

function withSpending({ usage, tool_calls }: Step, session: Session, stream: Stream): Partial<Step> {
  const cost_usd = Math.max(session.cost_usd, stream.result?.total_cost_usd ?? 0);
  const spent = { ...stream.usage(), cost_usd: cost_usd - session.cost_usd };
  return {
    usage: totalUsage([usage, spent]),
    session: { id: session.id, cost_usd, turns: session.turns + spent.turns },
    tool_calls: [...tool_calls, ...stream.toolCalls()],
  };
}

/** The journal has the transcript. Claude Code's own copy could show hidden tests to whoever shares its home. */
export async function forgetSession(env: NodeJS.ProcessEnv, session: Session | null): Promise<void> {
  if (!session) return;
  const projects = join(env.CLAUDE_CONFIG_DIR ?? join(env.HOME ?? homedir(), ".claude"), "projects");
  const folders = await readdir(projects).catch(() => []);
  for (const folder of folders.filter((name) => name.endsWith(session.id))) {
    await remove(join(projects, folder));
  }
}
