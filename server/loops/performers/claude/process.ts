/** One Claude Code process, from its start to the journal's record of it. */
import { randomUUID } from "node:crypto";
import { mkdir, readdir } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { type Clock, MINUTE_MS } from "../../../support/clock.js";
import { remove } from "../../../support/paths.js";
import { type ProcessResult, type RunningProcess, startProcess } from "../../../support/process.js";
import { codeOf, messageOf } from "../../../support/refusal.js";
import { msInOurTools } from "../../engine/allowance.js";
import { RunError } from "../../failure.js";
import { type Step, totalUsage, type Usage } from "../../records.js";
import { launch } from "../launch.js";
import type { Assignment, RoleCall } from "../performer.js";
import { FIXED_ENV, flagsFor, type Invocation, promptFor, RESUME_PROMPT, TOKEN_VARIABLE } from "./command.js";
import type { Grant } from "./listener.js";
import { claudeConfigDir, withLogin } from "./login.js";
import { type NextAction, nextActionOf, notInstalled } from "./next-action.js";
import { followStream, type Stream } from "./stream.js";

export interface ClaudeOptions {
  claude: readonly string[];
  env: NodeJS.ProcessEnv;
  clock: Clock;
}

type Session = NonNullable<Step["session"]>;

const WATCH_MS = 250;
const TRANSCRIPT_MS = 2000;
const TRIAL_MS = 2 * MINUTE_MS;
/** Claude Code's own ten retries take minutes, even with a wrong key. We wait out outages ourselves. */
const RETRIES = "2";

/** Gives nothing if the run's time ran out first. */
export async function runClaude(
  options: ClaudeOptions,
  assignment: Assignment,
  shareUsd: number,
  grant?: Grant,
): Promise<NextAction | undefined> {
  const { role, allowance, step, record, addTranscript } = assignment;
  const session = step().session ?? { id: randomUUID(), cost_usd: 0, turns: 0 };
  if (shareUsd <= 0)
    throw new RunError("cost_cap", `The cost cap was reached before ${role.name} could answer.`);
  if (session.turns >= role.max_turns) throw new RunError("turn_cap", `${role.name} used all its turns.`);
  const invocation = {
    maxTurns: role.max_turns - session.turns,
    maxCostUsd: shareUsd,
    session: session.id,
    resume: step().session !== null,
    mcp: grant,
  };
  record({ session, attempts: step().attempts + 1 });

  const stream = followStream(options.clock);
  let saved = 0;
  const saving = setInterval(() => {
    try {
      if (stream.transcript.length > saved) addTranscript(stream.transcript.slice(saved));
      saved = stream.transcript.length;
    } catch {
      // The record at the end takes whatever is unsaved, and reports it if the journal still fails.
    }
  }, TRANSCRIPT_MS);
  try {
    return await runSession(options, assignment, invocation, stream, allowance.leftMs());
  } finally {
    clearInterval(saving);
    record(withSpending(step(), session, stream), stream.transcript.slice(saved));
  }
}

/**
 * One turn of a role, with the task and nothing else. It tells whether the account, the model, the role's file
 * and the task work together. Gives the failure if they do not.
 */
export async function tryClaude(
  options: ClaudeOptions,
  call: Omit<RoleCall, "input">,
  task: string,
  grant?: Grant,
): Promise<{ error?: RunError; usage: Usage }> {
  const input = { note: "This call only tests the connection. Answer at once, with any values.", task };
  const invocation = { session: randomUUID(), resume: false, maxTurns: 1, maxCostUsd: Infinity, mcp: grant };
  const stream = followStream(options.clock);
  const action = await runSession(options, { ...call, input }, invocation, stream, TRIAL_MS).finally(() =>
    forgetSession(options.env, invocation.session),
  );
  const usage = { ...stream.usage(), cost_usd: stream.result?.total_cost_usd ?? 0 };
  if (!action) return { usage, error: new RunError("outage", "The API gave no answer in time.") };
  if ("cause" in action)
    return { usage, error: new RunError(action.next === "wait" ? "outage" : "crashed", action.cause) };
  const isAnswer = action.next !== "fail" || ["turn_cap", "no_output"].includes(action.error.kind);
  return { usage, error: isAnswer ? undefined : action.error };
}

async function runSession(
  { claude, env, clock }: ClaudeOptions,
  call: RoleCall,
  invocation: Invocation,
  stream: Stream,
  allowedMs: number,
): Promise<NextAction | undefined> {
  const { role, workplace, hostTools, input, signal } = call;
  // Named for the session, so that what a killed server left is found again.
  const emptyFolder = join(tmpdir(), `holdout-role-${invocation.session}`);
  const login = { CLAUDE_CODE_MAX_RETRIES: RETRIES, ...(await withLogin(env, signal)) };
  const { argv, options } = launch([...claude, ...flagsFor(call, invocation)], login, {
    ...workplace,
    cwd: (hostTools && workplace.cwd) || emptyFolder,
    env: { ...workplace.env, ...FIXED_ENV, [TOKEN_VARIABLE]: invocation.mcp?.token ?? "" },
  });
  try {
    await remove(emptyFolder);
    await mkdir(emptyFolder, { mode: 0o700 });
    const prompt = invocation.resume ? RESUME_PROMPT : promptFor(input);
    const running = startProcess(argv, { ...options, input: prompt, signal, keepBytes: 4096 });
    const ended = await watch(running, stream, clock, allowedMs);
    return ended && nextActionOf(role.name, stream, ended);
  } catch (error) {
    throw ["ENOENT", "EACCES"].includes(codeOf(error) ?? "") ? notInstalled(messageOf(error)) : error;
  } finally {
    await remove(emptyFolder);
  }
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

/** The journal has the transcript. Claude Code's own copy is deleted, since it may quote hidden tests. */
export async function forgetSession(env: NodeJS.ProcessEnv, session?: string): Promise<void> {
  if (!session) return;
  const projects = join(claudeConfigDir(env), "projects");
  const folders = await readdir(projects).catch(() => []);
  for (const folder of folders.filter((name) => name.endsWith(session))) {
    await remove(join(projects, folder));
  }
}
