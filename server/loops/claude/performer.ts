/**
 * Has Claude Code perform a role, and supervises it. The session's id is journalled before its process
 * starts, so a process that dies, and a server that is killed, both go on in the same conversation.
 */
import { randomUUID } from "node:crypto";
import { mkdir, readdir, rm } from "node:fs/promises";
import { homedir, tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import type { Logger } from "pino";
import type { Toolbox } from "../../api/mcp.js";
import { type Clock, MINUTE_MS, SECOND_MS } from "../../support/clock.js";
import { startProcess } from "../../support/process.js";
import { codeOf, messageOf } from "../../support/refusal.js";
import { RunError } from "../failure.js";
import { launch } from "../launch.js";
import type { Assignment, Performer } from "../performer.js";
import { totalUsage } from "../records.js";
import {
  FIXED_ENV,
  flagsFor,
  type Invocation,
  promptFor,
  RESUME_PROMPT,
  TOKEN_VARIABLE,
  TOOL_PREFIX,
} from "./command.js";
import { type Listener, startListener } from "./listener.js";
import { followStream, type Stream } from "./stream.js";
import { notInstalled, type Verdict, verdictOf } from "./verdict.js";

const MOST_DEATHS = 3;
const FIRST_WAIT_MS = SECOND_MS;
const LONGEST_WAIT_MS = 5 * MINUTE_MS;

interface ClaudeOptions {
  claude: readonly string[];
  env: NodeJS.ProcessEnv;
  clock: Clock;
  log: Logger;
}

/** How a call reaches our tools. */
interface Access {
  mcpUrl?: string;
  token?: string;
}

export function createClaude({ claude, env, clock, log }: ClaudeOptions): Performer {
  let listener: Promise<Listener> | undefined;

  async function perform(assignment: Assignment): Promise<unknown> {
    const box = toolsOf(assignment);
    if (!box) return supervise(assignment, {});
    const { url, grant } = await (listener ??= startListener(log));
    const { token, revoke } = grant(box);
    return supervise(assignment, { mcpUrl: url, token }).finally(revoke);
  }

  async function supervise(assignment: Assignment, access: Access): Promise<unknown> {
    const { role, signal, deadline, step } = assignment;
    const forget = (): Promise<void> =>
      forgetSession({ ...env, ...assignment.workplace.env }, step().session?.id);
    let deaths = 0;
    let waitMs = FIRST_WAIT_MS;
    let outage: string | undefined;
    try {
      while (clock() < deadline) {
        const resuming = step().session !== null;
        const verdict = await attempt(assignment, access);
        if (verdict?.next === "accept") return verdict.output;
        if (verdict?.next === "fail") throw verdict.error;
        if (!verdict) break;

        log.warn({ role: role.name, next: verdict.next }, "Claude Code was interrupted");
        outage = verdict.next === "wait" ? verdict.cause : undefined;
        if (outage) {
          await sleep(Math.max(0, Math.min(waitMs, deadline - clock())), undefined, { signal });
          waitMs = Math.min(waitMs * 2, LONGEST_WAIT_MS);
          continue;
        }
        // A process killed early leaves nothing to resume, and finding that out is no second death.
        if (!(resuming && verdict.next === "restart") && ++deaths > MOST_DEATHS) {
          throw new RunError("crashed", `Claude Code died ${deaths} times as ${role.name}: ${verdict.cause}`);
        }
        if (verdict.next === "restart") {
          await forget();
          assignment.record({ session: null });
        }
      }
      if (outage) throw new RunError("outage", `The API was still unavailable at the deadline: ${outage}`);
      throw new RunError("deadline", `The run's time ran out during ${role.name}.`);
    } finally {
      if (!signal.aborted || signal.reason instanceof RunError) await forget(); // else it is to be resumed
    }
  }

  /** Runs one process. Gives nothing if the deadline ended it. */
  async function attempt(
    assignment: Assignment,
    { mcpUrl, token = "" }: Access,
  ): Promise<Verdict | undefined> {
    const { role, input, workplace, signal, deadline, step, record } = assignment;
    const invocation = { ...invocationFor(assignment), mcpUrl };
    const session = step().session ?? { id: invocation.session, cost_usd: 0, turns: 0 };
    record({ session, attempts: step().attempts + 1 });

    const ownFolder = join(tmpdir(), `holdout-role-${invocation.session}`);
    const cwd = (assignment.hostTools && workplace.cwd) || ownFolder;
    if (cwd === ownFolder)
      await rm(cwd, { recursive: true, force: true }).then(() => mkdir(cwd, { mode: 0o700 }));
    const variables = {
      CLAUDE_CODE_MAX_RETRIES: env.CLAUDE_CODE_MAX_RETRIES ?? "2",
      ...workplace.env,
      ...FIXED_ENV,
      [TOKEN_VARIABLE]: token,
    };
    const { argv, options } = launch([...claude, ...flagsFor(assignment, invocation)], env, {
      ...workplace,
      cwd,
      env: variables,
    });

    const stream = followStream(clock);
    let transcript = "";
    try {
      const prompt = invocation.resume ? RESUME_PROMPT : promptFor(input);
      const running = startProcess(argv, {
        ...options,
        input: prompt,
        signal,
        timeoutMs: deadline - clock(),
        keepBytes: 4096,
      });
      createInterface({ input: running.child.stdout }).on("line", (line) => {
        transcript += `${line}\n`;
        stream.read(line);
        if (stream.lacksTools) running.stop();
      });
      const ended = await running.result;
      return ended.timedOut ? undefined : verdictOf(role.name, stream, ended);
    } catch (error) {
      throw codeOf(error) === "ENOENT" || codeOf(error) === "EACCES" ? notInstalled(messageOf(error)) : error;
    } finally {
      await rm(ownFolder, { recursive: true, force: true });
      recordAttempt(assignment, stream, transcript);
    }
  }

  return { perform, close: async () => (await listener)?.close() };
}

/** The side's tools, narrowed to those that the role's file lists. */
function toolsOf({ role: { tools: listed }, workplace: { toolbox } }: Assignment): Toolbox | undefined {
  const allowed = (name: string): boolean => !listed || listed.includes(TOOL_PREFIX + name);
  const tools = toolbox?.tools.filter((tool) => allowed(tool.name)) ?? [];
  return toolbox && tools.length > 0
    ? { tools, call: (tool, input) => toolbox.call(tool, input) }
    : undefined;
}

function invocationFor({ role, step, costLeftUsd }: Assignment): Invocation {
  const { session, usage } = step();
  const maxCostUsd = Math.min(costLeftUsd(), (role.max_cost_usd ?? Infinity) - usage.cost_usd);
  const maxTurns = role.max_turns - (session?.turns ?? 0);
  if (maxCostUsd <= 0)
    throw new RunError("cost_cap", `The cost cap was reached before ${role.name} could answer.`);
  if (maxTurns <= 0) throw new RunError("turn_cap", `${role.name} used all its turns.`);
  return { session: session?.id ?? randomUUID(), resume: session !== null, maxTurns, maxCostUsd };
}

function recordAttempt({ step, record }: Assignment, stream: Stream, transcript: string): void {
  const { usage, tool_calls, session } = step();
  const before = session as NonNullable<typeof session>;
  const cost_usd = Math.max(before.cost_usd, stream.result?.total_cost_usd ?? 0);
  const spent = { ...stream.usage(), cost_usd: cost_usd - before.cost_usd };
  const changes = {
    usage: totalUsage([usage, spent]),
    session: { id: before.id, cost_usd, turns: before.turns + spent.turns },
    tool_calls: [...tool_calls, ...stream.toolCalls],
  };
  record(changes, transcript);
}

/** The journal has the transcript. Claude Code's own copy could show hidden tests to whoever shares its home. */
async function forgetSession(env: NodeJS.ProcessEnv, session?: string): Promise<void> {
  if (!session) return;
  const projects = join(env.CLAUDE_CONFIG_DIR ?? join(env.HOME ?? homedir(), ".claude"), "projects");
  const folders = await readdir(projects).catch(() => []);
  for (const folder of folders.filter((name) => name.endsWith(session))) {
    await rm(join(projects, folder), { recursive: true, force: true });
  }
}
