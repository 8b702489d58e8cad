/** What a worker reads before it starts. */
import { z } from "zod";
import { ListedAsset, listAssets } from "../../benchmark/assets/listing.js";
import { withLease } from "../../support/leases.js";
import { pageFields } from "../../support/paging.js";
import { type Needing, operation } from "../context.js";
import { outputRules } from "../requirements/output.js";
import { Requirements, requirementsOf } from "../requirements/requirements.js";
import { acquireTask, taskQuery } from "../task-calls.js";
import { listTasksOf, TaskList } from "./tasks.js";

export const TaskText = z.object({ sha256: z.string(), text: z.string(), assets: z.array(ListedAsset) });

const TASKS_PER_PAGE = 100;

export const task = operation({
  name: "task",
  summary: "Get the task: what to build. In a collection, leave out `task` to list the tasks.",
  description: "The owner may revise it. `query` gives its present `task_sha256`.",
  access: "worker",
  tool: true,
  http: [{ method: "GET", url: "/v1/task" }],
  needs: ["project", "assets", "home", "taskName"],
  input: z.strictObject({ cursor: pageFields.cursor }),
  output: z.object({ ...TaskText.shape, ...TaskList.shape }).partial(),
  run: textOf,
  async inCollection(context, { task, cursor }) {
    if (task !== undefined) return undefined;
    const list = await listTasksOf(context, { cursor, limit: TASKS_PER_PAGE });
    if (context.order.tasksOf(context.caller).length !== 1 || list.tasks[0]?.waits_for) return list;
    // With one task, its name may be left out.
    const text = await withLease(acquireTask(context, undefined, "open"), (one) =>
      textOf({ ...context, ...one }),
    );
    return { ...text, ...list };
  },
});

async function textOf(
  context: Needing<"project" | "assets" | "home" | "taskName">,
): Promise<z.infer<typeof TaskText>> {
  const { project, assets, baseUrl, caller } = context;
  const where = { baseUrl, query: taskQuery(context), downloadToken: caller.downloadToken };
  return { ...(await project.readTask()), assets: await listAssets(assets, where) };
}

export const requirements = operation({
  name: "requirements",
  summary:
    "Get the rules for a submission: the zip, USAGE.md, how it is called, the sandbox, and public examples.",
  access: "worker",
  tool: true,
  http: [{ method: "GET", url: "/v1/requirements" }],
  needs: ["project", "sandbox", "reservations", "budgets", "sealing"],
  input: z.strictObject({}),
  output: Requirements,
  async run({ project, sandbox, reservations, budgets, sealing, caller }) {
    reservations.expireDue();
    const output = outputRules(project.sheet, sealing, caller.name);
    return requirementsOf(project, await sandbox.probe(), budgets.of(caller.name), output);
  },
});
