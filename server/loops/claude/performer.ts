/**
 * Has Claude Code perform a role, and supervises it. The session's id is journalled before its process
 * starts, so a process that dies, and a server that is killed, both go on in the same conversation.
 */
import { setTimeout as sleep } from "node:timers/promises";
import type { Logger } from "pino";
import type { Toolbox } from "../../api/mcp.js";
import { MINUTE_MS, SECOND_MS } from "../../support/clock.js";
import { RunError } from "../failure.js";
import type { Assignment, Performer } from "../performer.js";
import { TOOL_PREFIX } from "./command.js";
import { type Grant, type Listener, startListener } from "./listener.js";
import { type ClaudeOptions, forgetSession, runClaude } from "./process.js";

const MOST_DEATHS = 3;
const FIRST_WAIT_MS = SECOND_MS;
const LONGEST_WAIT_MS = 5 * MINUTE_MS;

export function createClaude(options: ClaudeOptions, log: Logger): Performer {
  let listener: Promise<Listener> | undefined;

  const forget = ({ workplace, step }: Assignment): Promise<void> =>
    forgetSession({ ...options.env, ...workplace.env }, step().session);

  async function perform(assignment: Assignment): Promise<unknown> {
    const { signal } = assignment;
    const box = toolsOf(assignment);
    const grant = box && (await (listener ??= startListener(log))).grant(box);
    try {
      return await supervise(assignment, grant);
    } finally {
      grant?.revoke();
      const toBeResumed = signal.aborted && !(signal.reason instanceof RunError);
      if (!toBeResumed) await forget(assignment);
    }
  }

  async function supervise(assignment: Assignment, grant?: Grant): Promise<unknown> {
    const { role, signal, allowance, step, record } = assignment;
    let deaths = 0;
    let waits = 0;
    let outage: string | undefined;

    while (allowance().ms > 0) {
      const resuming = step().session !== null;
      const verdict = await runClaude(options, assignment, grant);
      if (!verdict) break;
      if (verdict.next === "accept") return verdict.output;
      if (verdict.next === "fail") throw verdict.error;

      log.warn({ role: role.name, next: verdict.next }, "Claude Code was interrupted");
      outage = verdict.next === "wait" ? verdict.cause : undefined;
      // A process killed early leaves nothing to resume, and finding that out is no second death.
      const died = verdict.next === "resume" || (verdict.next === "restart" && !resuming);
      if (died && ++deaths > MOST_DEATHS) {
        throw new RunError("crashed", `Claude Code died ${deaths} times as ${role.name}: ${verdict.cause}`);
      }
      if (outage) {
        const waitMs = Math.min(FIRST_WAIT_MS * 2 ** waits++, LONGEST_WAIT_MS, allowance().ms);
        await sleep(Math.max(0, waitMs), undefined, { signal });
      }
      if (verdict.next === "restart") await forget(assignment);
      record({ session: verdict.next === "restart" ? null : step().session });
    }
    if (outage) throw new RunError("outage", `The API was still unavailable at the deadline: ${outage}`);
    throw new RunError("deadline", `The run's time ran out during ${role.name}.`);
  }

  return { perform, close: async () => (await listener)?.close() };
}

/** The side's tools, narrowed to those that the role's file lists. */
function toolsOf({ role: { tools: listed }, workplace: { toolbox } }: Assignment): Toolbox | undefined {
  const tools = toolbox?.tools.filter(({ name }) => !listed || listed.includes(TOOL_PREFIX + name)) ?? [];
  return toolbox && tools.length > 0
    ? { tools, call: (tool, input) => toolbox.call(tool, input) }
    : undefined;
}
