/**
 * Has Claude Code perform a role, and supervises it. The session's id is journalled before its process
 * starts, so a process that dies, and a server that is killed, both go on in the same conversation.
 */
import { setTimeout as sleep } from "node:timers/promises";
import type { Logger } from "pino";
import { z } from "zod";
import { operationsOn, type Toolbox, toolbox } from "../../../protocol/operation.js";
import { backoff, MINUTE_MS, SECOND_MS } from "../../../support/clock.js";
import { failure, outOfTime, RunError } from "../../failure.js";
import { totalUsage } from "../../records.js";
import { type Role, schemaOf } from "../../role.js";
import type { Assignment, Performer } from "../performer.js";
import { TOOL_PREFIX } from "./command.js";
import { type Grant, type Listener, startListener } from "./listener.js";
import { type ClaudeOptions, forgetSession, runClaude, tryClaude } from "./process.js";

const MAX_DEATHS = 3;
const FIRST_WAIT_MS = SECOND_MS;
const LONGEST_WAIT_MS = 5 * MINUTE_MS;

const IDLE_TOOL = operationsOn<object>()({
  name: "ping",
  summary: "Does nothing.",
  input: z.object({}),
  output: z.object({}),
  run: () => ({}),
});

interface ClaudePerformer extends Performer {
  /** Tries a role as a validator runs it, with a tool of ours that does nothing. Gives the failure, if any. */
  tryRole(role: Role, task: string): Promise<RunError | undefined>;
}

export function createClaude(options: ClaudeOptions, log: Logger): ClaudePerformer {
  let listener: Promise<Listener> | undefined;

  const forget = ({ workplace, step }: Assignment): Promise<void> =>
    forgetSession({ ...options.env, ...workplace.env }, step().session?.id);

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
    const waits = backoff(FIRST_WAIT_MS, LONGEST_WAIT_MS);
    let outage: string | undefined;

    while (allowance.leftMs() > 0) {
      const resuming = step().session !== null;
      const spentUsd = step().usage.cost_usd;
      const ownUsd = (role.max_cost_usd ?? Infinity) - spentUsd;
      const action = await allowance.withShare(step().key, ownUsd, (usd) =>
        runClaude(options, assignment, usd, grant),
      );
      if (!action) break;
      if (action.next === "accept") return action.output;
      if (action.next === "fail") throw await blamed(assignment, action.error);
      if (action.next === "top_up") {
        if (step().usage.cost_usd > spentUsd) continue;
        throw new RunError("cost_cap", `What is left of the cost cap buys ${role.name} no turn.`);
      }

      log.warn({ role: role.name, next: action.next }, "Claude Code was interrupted");
      outage = action.next === "wait" ? action.cause : undefined;
      // A process killed early leaves no session. The failed resume that follows is not counted as another crash.
      const died = action.next === "resume" || (action.next === "restart" && !resuming);
      if (died && ++deaths > MAX_DEATHS) {
        throw new RunError("crashed", `Claude Code died ${deaths} times as ${role.name}: ${action.cause}`);
      }
      if (outage) {
        record({ failure: failure("outage", `Waiting for the API. ${outage}`) });
        const waitMs = Math.min(waits.next().value, allowance.leftMs());
        await sleep(Math.max(0, waitMs), undefined, { signal });
      }
      if (action.next === "restart") await forget(assignment);
      record({ failure: null, session: action.next === "restart" ? null : step().session });
    }
    if (outage) throw new RunError("outage", `The API was still unavailable at the deadline: ${outage}`);
    throw outOfTime(role.name);
  }

  /** Blames a rejected request on the role's input only if a trial without that input is accepted. */
  async function blamed(assignment: Assignment, error: RunError): Promise<RunError> {
    const { role, input, task, step, record } = assignment;
    if (error.kind !== "request_rejected") return error;
    const inputIsTooLong =
      /prompt is too long/i.test(error.message) && JSON.stringify(input ?? null).length > 2 * task.length;
    if (inputIsTooLong) return error;
    const trial = await tryClaude(
      options,
      { ...assignment, workplace: { env: assignment.workplace.env }, hostTools: false },
      task,
    );
    record({ usage: totalUsage([step().usage, trial.usage]) }, "");
    if (!trial.error || ["outage", "crashed"].includes(trial.error.kind)) return error;
    return new RunError(
      "setup_rejected",
      `Even with only the task as its input, ${role.name} fails. ${trial.error.message}`,
    );
  }

  async function tryRole(role: Role, task: string): Promise<RunError | undefined> {
    const grant = (await (listener ??= startListener(log))).grant(toolbox([IDLE_TOOL], {}));
    const call = {
      role,
      schema: schemaOf(role, {}),
      workplace: {},
      hostTools: false,
      signal: new AbortController().signal,
    };
    return (await tryClaude(options, call, task, grant).finally(grant.revoke)).error;
  }

  return { perform, tryRole, close: async () => (await listener)?.close() };
}

/** The workplace's tools, narrowed to those that the role's file allows. */
function toolsOf({ role, workplace: { toolbox } }: Assignment): Toolbox | undefined {
  const isAllowed = (name: string): boolean =>
    (role.tools?.includes(name) ?? true) && !role.disallowed_tools.includes(name);
  const tools = toolbox?.tools.filter(({ name }) => isAllowed(TOOL_PREFIX + name)) ?? [];
  return toolbox && tools.length > 0 ? { ...toolbox, tools } : undefined;
}
