/** Which task a call is about, whether its caller may have it, and holding it open for the call. */
import { Readable } from "node:stream";
import type { FastifyRequest } from "fastify";
import { z } from "zod";
import { isReadOnly, type Operation } from "../protocol/operation.js";
import type { Lease } from "../support/leases.js";
import { isRefusal, Refusal } from "../support/refusal.js";
import { truncate } from "../support/text.js";
import { kindOf } from "../task/kind.js";
import type { Caller } from "../workers/workers.js";
import type { Context, TaskParts, ValidatorContext, ValidatorOperation, ValidatorParts } from "./context.js";
import { isFinishedBy } from "./progress.js";

const VALIDATOR_PARTS: Record<keyof ValidatorParts, true> = {
  home: true,
  clock: true,
  log: true,
  workers: true,
  exposure: true,
  access: true,
  cores: true,
  keptInstalls: true,
  scheduler: true,
  catalog: true,
  order: true,
  overall: true,
  tasks: true,
};

const taskField = z
  .string()
  .optional()
  .describe("In a collection: the task's name. With one task it may be left out.");

const howToList = ({ kind }: Caller): string =>
  kind === "owner"
    ? "`holdout admin tasks list` names them."
    : "Call `task` with no name, or run `holdout task`, to list them.";

/** A task that the caller may not use is refused just as an unknown one is. */
export function requireTask(
  { catalog, order, home, caller }: Pick<ValidatorContext, "catalog" | "order" | "home" | "caller">,
  name?: string,
): string {
  if (name === undefined || (home.project && name === home.name)) {
    const [only, other] = home.project ? catalog.list() : order.tasksOf(caller);
    if (only && !other) return only.name;
    throw new Refusal(
      "bad_input",
      "This is a collection: say which task, with `task` or --task.",
      howToList(caller),
    );
  }
  if (catalog.find(name)?.served && order.mayUse(caller, name)) return name;
  throw new Refusal("not_found", `There is no task ${truncate(name, 100)}.`, howToList(caller));
}

/** Why a task is broken may quote its sheet, so a worker is not told. */
export const orUnavailable = <Result>(
  { home, log }: ValidatorParts,
  name: string,
  opening: Promise<Result>,
): Promise<Result> =>
  opening.catch((error: unknown) => {
    if (home.project) throw error;
    log.error({ err: error, task: name }, "the task cannot be served");
    throw new Refusal(
      "task_unavailable",
      `The task ${name} cannot be served now.`,
      "Nothing was charged, and other tasks are not affected. The owner can see why with `holdout doctor`.",
    );
  });

/**
 * Every call reaches a task through here. Only a call that changes something needs the task to be ready.
 * With `fromOutside`, a repository task is not entered if that would close an earlier one, or is not allowed yet.
 */
export async function acquireTask(
  context: ValidatorParts & { caller: Caller },
  given: string | undefined,
  depth: "open" | "ready",
  fromOutside = false,
): Promise<Lease<TaskParts> & { isOutside?: boolean }> {
  const { tasks, order, caller, log } = context;
  const name = requireTask(context, given);
  if (caller.kind === "owner") {
    // The owner must be able to mend a task that fails its checks.
    return tasks.acquire(name, depth).catch((error: unknown) => {
      log.warn({ err: error, task: name }, "the task cannot be served");
      return tasks.acquire(name, "open");
    });
  }
  // Opening comes first, since it brings the task's `after` up to date.
  const lease = await orUnavailable(context, name, tasks.acquire(name, depth));
  const isCommit =
    Boolean(context.home.collection) && kindOf(lease.value.project.sheet.benchmark).takesChange;
  const staysOutside = isCommit && fromOutside;
  try {
    const isFinished = staysOutside ? () => Promise.resolve(false) : isFinishedBy(context, caller.name);
    await order.enter(caller.name, { name, isCommit }, isFinished);
    return lease;
  } catch (error) {
    if (staysOutside && isRefusal(error, "task_locked")) return { ...lease, isOutside: true };
    lease.release();
    throw error;
  }
}

/** What a task's URLs end in. */
export const taskQuery = ({ home, taskName }: Pick<Context, "home" | "taskName">): string =>
  home.collection ? `?task=${encodeURIComponent(taskName)}` : "";

export function taskInQuery({ query }: FastifyRequest): string | undefined {
  const { task } = query as { task?: string | string[] };
  return task?.toString();
}

type Declared = Operation<Context> &
  Partial<Pick<ValidatorOperation, "needs" | "inCollection" | "fromOutside">>;

/** Gives an operation that needs a part of a task the input `task`, and that task's parts. */
export function withTaskInput(declared: Declared): Operation<ValidatorContext> {
  if (declared.needs?.every((part) => part in VALIDATOR_PARTS))
    return declared as Operation<ValidatorContext>;
  // An operation with a `task` of its own keeps it in a single project.
  const hasOwn = "task" in declared.input.shape;
  const depth = isReadOnly(declared) ? "open" : "ready";
  return {
    ...declared,
    input: hasOwn ? declared.input : declared.input.safeExtend({ task: taskField }),
    async run(context, given) {
      const { task, ...rest } = given as { task?: string };
      const { collection } = context.home;
      const [name, input] = hasOwn && !collection ? [undefined, given] : [task, rest];
      const answer = collection && (await declared.inCollection?.(context, { ...input, task: name }));
      if (answer !== undefined) return answer;

      const lease = await acquireTask(context, name, depth, declared.fromOutside?.(input));
      let output: unknown;
      try {
        return (output = await declared.run(
          { ...context, ...lease.value, isOutside: lease.isOutside },
          input,
        ));
      } finally {
        if (output instanceof Readable) output.once("close", () => lease.release());
        else lease.release();
      }
    },
  };
}
