import { z } from "zod";
import { nextCursor, pageFields } from "../../support/paging.js";
import { Budget } from "../../workers/budgets.js";
import { type Needing, operation } from "../context.js";
import { readStores } from "../progress.js";
import { requireTask } from "../task-calls.js";

const name = z.string().describe("The worker's name.");
const amount = z.int().min(1).max(1_000_000_000);
const IssuedToken = z.object({ name: z.string(), token: z.string().describe("Shown this once.") });

const taskNames = z.array(z.string()).min(1).optional();
const oneTask = (what: string) => z.string().optional().describe(`In a collection: ${what}`);

const WorkerView = z.object({
  name: z.string(),
  revoked: z.boolean(),
  created_at: z.string(),
  ...Budget.shape,
  tasks: taskNames.describe("The only tasks that it may use."),
});

const NEEDS = ["workers", "tasks", "catalog", "order", "home"] as const;
type WorkerContext = Needing<(typeof NEEDS)[number]>;

const COUNTS = ["max_submissions", "counted", "remaining", "attempts_remaining", "in_flight"] as const;

/** Each budget is the one in `task`, or else the sum over the tasks that the worker may use. */
async function viewsOf(
  context: WorkerContext,
  names: string[],
  task?: string,
): Promise<z.infer<typeof WorkerView>[]> {
  const { workers, catalog, order } = context;
  const views = names.map((worker) => {
    const { name, token_sha256, created_at, refills_daily } = workers.get(worker);
    const counts = { max_submissions: 0, counted: 0, remaining: 0, attempts_remaining: 0, in_flight: 0 };
    const tasks = workers.tasksOf(name) ?? undefined;
    return {
      name,
      revoked: token_sha256 === null,
      created_at,
      ...counts,
      refills_daily: refills_daily === 1,
      tasks,
    };
  });
  const mayUse = ({ name }: { name: string }, taskName: string): boolean =>
    order.mayUse({ kind: "worker", name }, taskName);
  const entries = task === undefined ? catalog.list() : [{ name: requireTask(context, task) }];
  const used = entries.filter(({ name }) => views.some((view) => mayUse(view, name)));
  await readStores(context, used, ({ taskName, reservations, budgets }) => {
    reservations.expireDue();
    for (const view of views.filter((each) => mayUse(each, taskName))) {
      const budget = budgets.of(view.name);
      for (const count of COUNTS) view[count] += budget[count];
    }
  });
  return views;
}

const viewOf = async (context: WorkerContext, name: string, task?: string) =>
  (await viewsOf(context, [name], task))[0] as z.infer<typeof WorkerView>;

const knownTasks = (context: WorkerContext, tasks?: string[]): string[] | undefined =>
  tasks && [...new Set(tasks.map((task) => requireTask(context, task)))];

/** Frees the slots that a worker holds in the tasks that it may no longer use. */
async function endUploads(context: WorkerContext, worker: string): Promise<void> {
  const { name, token_sha256 } = context.workers.get(worker);
  const lost = context.catalog
    .list()
    .filter((task) => token_sha256 === null || !context.order.mayUse({ kind: "worker", name }, task.name));
  await readStores(context, lost, ({ reservations }) => reservations.cancelAll(name));
}

export const workerOperations = [
  operation({
    name: "add_worker",
    summary: "Add a worker with a budget of its own, and get its token.",
    access: "owner",
    command: "workers add <name>",
    http: [{ method: "POST", url: "/v1/admin/workers", status: 201 }],
    needs: NEEDS,
    input: z
      .strictObject({
        name: name
          .regex(
            /^[\p{L}\p{N}][\p{L}\p{N}._@ -]{0,63}$/u,
            "must be up to 64 letters, digits, spaces and . _ @ -",
          )
          .refine(
            (text) => !/^(owner|holdout)$/i.test(text),
            "is what the audit log calls the owner or the service.",
          ),
        budget: amount.optional().describe("Counted submissions. By default, the sheet's budget."),
        per_day: amount.optional().describe("A budget that refills: this many in any 24 hours, as suits CI."),
        tasks: taskNames.describe("In a collection: a task that it may use. By default it may use all."),
      })
      .refine(({ budget, per_day }) => !budget || !per_day, "Give budget or per_day, not both."),
    output: IssuedToken,
    run: (context, worker) => context.workers.add({ ...worker, tasks: knownTasks(context, worker.tasks) }),
  }),
  operation({
    name: "list_workers",
    summary: "List the workers and their budgets.",
    access: "owner",
    command: "workers list",
    http: [{ method: "GET", url: "/v1/admin/workers" }],
    needs: NEEDS,
    input: z.strictObject({
      ...pageFields,
      task: oneTask("show the budgets in this task, and not their sums."),
    }),
    output: z.object({ workers: z.array(WorkerView), next_cursor: nextCursor }),
    async run(context, { task, ...request }) {
      const { items, next_cursor } = context.workers.list(request);
      return {
        workers: await viewsOf(
          context,
          items.map(({ name }) => name),
          task,
        ),
        next_cursor,
      };
    },
  }),
  operation({
    name: "assign_worker",
    summary: "Say which of a collection's tasks a worker may use.",
    access: "owner",
    command: "workers assign <name>",
    http: [{ method: "POST", url: "/v1/admin/workers/:name/assign" }],
    needs: NEEDS,
    input: z
      .strictObject({
        name,
        tasks: taskNames.describe("A task that it may use. These replace the ones that it had."),
        all: z.boolean().optional().describe("Every task, also those that are added later."),
      })
      .refine(({ tasks, all }) => Boolean(tasks) !== Boolean(all), "Give either tasks or all."),
    output: WorkerView,
    async run(context, { name, tasks }) {
      context.workers.assign(name, knownTasks(context, tasks) ?? null);
      await endUploads(context, name);
      return viewOf(context, name);
    },
  }),
  operation({
    name: "rotate_worker",
    summary: "Replace a worker's token. This also brings a revoked worker back.",
    access: "owner",
    command: "workers rotate <name>",
    http: [{ method: "POST", url: "/v1/admin/workers/:name/rotate" }],
    needs: ["workers"],
    input: z.strictObject({ name }),
    output: IssuedToken,
    run: ({ workers }, { name }) => workers.rotate(name),
  }),
  operation({
    name: "revoke_worker",
    summary: "Stop a worker's token and upload URLs from working. Its results stay.",
    access: "owner",
    command: "workers revoke <name>",
    http: [{ method: "POST", url: "/v1/admin/workers/:name/revoke" }],
    needs: NEEDS,
    input: z.strictObject({ name }),
    output: WorkerView,
    async run(context, { name }) {
      context.workers.revoke(name);
      await endUploads(context, name);
      return viewOf(context, name);
    },
  }),
  operation({
    name: "grant_worker",
    summary: "Give a worker more budget or more attempts.",
    access: "owner",
    command: "workers grant <name>",
    http: [{ method: "POST", url: "/v1/admin/workers/:name/grant" }],
    needs: NEEDS,
    input: z
      .strictObject({
        name,
        budget: amount.optional().describe("How many more counted submissions."),
        attempts: amount.optional().describe("How many more attempts."),
        task: oneTask("only in this task, and not in each."),
      })
      .refine(({ budget, attempts }) => budget || attempts, "Give budget, attempts or both."),
    output: WorkerView,
    async run(context, { name, task, ...more }) {
      if (task === undefined) context.workers.grant(name, more);
      else
        await context.tasks.withStore(requireTask(context, task), (store) =>
          store.taskWorkers.grant(name, more),
        );
      return viewOf(context, name, task);
    },
  }),
  operation({
    name: "rotate_owner",
    summary: "Replace the owner's token, here and in .holdout/owner.token.",
    access: "owner",
    command: "owner rotate",
    http: [{ method: "POST", url: "/v1/admin/owner/rotate" }],
    needs: ["workers", "home"],
    input: z.strictObject({}),
    output: IssuedToken,
    run: async ({ workers, home, caller }) => ({
      name: caller.name,
      token: await workers.rotateOwnerToken(home.ownerTokenFile),
    }),
  }),
];
