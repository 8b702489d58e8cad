/** Lists of tasks, for a worker and for the owner. */
import { z } from "zod";
import { nextCursor, type PageRequest, pageFields, pageList } from "../../support/paging.js";
import { messageOf } from "../../support/refusal.js";
import { truncate } from "../../support/text.js";
import { isClosed } from "../../workers/budgets.js";
import { operation, type TaskStore, type ValidatorContext, type ValidatorParts } from "../context.js";
import {
  blockedReason,
  isFinishedBy,
  isSettled,
  progressOf,
  readStores,
  readStoresCached,
  stateOf,
  TASK_STATES,
} from "../progress.js";

const SUMMARY_CHARACTERS = 120;

const ListedTask = z.object({
  name: z.string(),
  summary: z.string().describe("The first line of its text. Empty while it is locked."),
  remaining: z.int().describe("Your counted submissions left."),
  state: z
    .enum(["open", "solved", "closed", "locked", "unavailable"])
    .describe("Closed: you can submit no more. Locked: finish or give up `waits_for` first."),
  waits_for: z.string().optional().describe("The first earlier task that you have not finished."),
  scored: z
    .boolean()
    .optional()
    .describe("Set if it has a score, which can be bettered even once it is solved."),
});

export const TaskList = z.object({ tasks: z.array(ListedTask), next_cursor: nextCursor });
export type TaskList = z.infer<typeof TaskList>;

/** The first line, past any heading that would fit every task. */
const FIRST_LINE = /^(?:\s*#+ *(?:Instructions|Introduction|Description|Problem|Task) *\r?\n)*[\s#]*(.*)/i;

async function summaryOf({ project }: TaskStore): Promise<string> {
  const [, line = ""] = FIRST_LINE.exec((await project.readTask()).text) ?? [];
  return truncate(line.trim(), SUMMARY_CHARACTERS);
}

export async function listTasksOf(context: ValidatorContext, request: PageRequest): Promise<TaskList> {
  const { order, caller } = context;
  const { items, next_cursor } = pageList(order.tasksOf(caller), request);
  const readings = await readStoresCached(
    context,
    items,
    async (store) => ({
      ...progressOf(store, caller.name),
      summary: await summaryOf(store),
      scored: store.project.sheet.benchmark.score ? true : undefined,
    }),
    { key: `list ${caller.name}`, keeps: ({ budget }) => isSettled(budget) },
  );
  const asked = new Map<string, Promise<boolean>>();
  function isFinished(task: string): Promise<boolean> {
    if (!asked.has(task)) asked.set(task, isFinishedBy(context, caller.name)(task));
    return asked.get(task) as Promise<boolean>;
  }

  const tasks: TaskList["tasks"] = [];
  for (const { name, value } of readings) {
    if (!value) {
      tasks.push({ name, summary: "", remaining: 0, state: "unavailable" });
      continue;
    }
    const { budget, solved, summary, scored } = value;
    const [waits_for] = await order.unfinishedBefore(caller.name, name, isFinished, 1);
    const state = solved ? "solved" : isClosed(budget) ? "closed" : waits_for ? "locked" : "open";
    tasks.push({
      name,
      summary: waits_for ? "" : summary,
      remaining: budget.remaining,
      state,
      waits_for,
      scored,
    });
  }
  return { tasks, next_cursor };
}

const listTasks = operation({
  name: "list_own_tasks",
  summary: "List the tasks that you may use, as `task` does with no name in a collection.",
  access: "worker",
  http: [{ method: "GET", url: "/v1/tasks" }],
  needs: ["tasks", "order"],
  input: z.strictObject(pageFields),
  output: TaskList,
  run: (context, request) => listTasksOf(context as ValidatorContext, request),
});

const TaskOverview = z.object({
  name: z.string(),
  state: z.enum(TASK_STATES),
  tested: z.int(),
  in_review: z.int().describe("Submissions that are queued or under review."),
  summary: z.string().describe("The first line of its text, or what is wrong with it."),
});

export async function overviewOf(store: TaskStore): Promise<Omit<z.infer<typeof TaskOverview>, "name">> {
  const { tested = 0, queued = 0, reviewing = 0 } = store.submissions.countByStatus();
  const summary = blockedReason(store) ?? (await summaryOf(store));
  return { state: stateOf(store), tested, in_review: queued + reviewing, summary };
}

async function overviewOfTasks(validator: Pick<ValidatorParts, "tasks" | "catalog">, request: PageRequest) {
  const { items, next_cursor } = pageList(validator.catalog.list(), request);
  const tasks = (await readStores(validator, items, overviewOf)).map((reading) => ({
    name: reading.name,
    ...("error" in reading
      ? { state: "broken" as const, tested: 0, in_review: 0, summary: messageOf(reading.error) }
      : reading.value),
  }));
  return { tasks, next_cursor };
}

const listAllTasks = operation({
  name: "list_tasks",
  summary: "List the tasks, and say which are blocked or broken.",
  access: "owner",
  command: "tasks list",
  http: [{ method: "GET", url: "/v1/admin/tasks" }],
  needs: ["tasks", "catalog"],
  input: z.strictObject(pageFields),
  output: z.object({ tasks: z.array(TaskOverview), next_cursor: nextCursor }),
  run: overviewOfTasks,
});

export const taskListOperations = [listTasks, listAllTasks];
