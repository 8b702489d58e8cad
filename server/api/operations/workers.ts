import { z } from "zod";
import { transactional } from "../../support/database.js";
import { nextCursor, pageFields } from "../../support/paging.js";
import { Budget } from "../../workers/budgets.js";
import { type Needing, operation } from "../context.js";

const name = z.string().describe("The worker's name.");
const amount = z.int().min(1).max(1_000_000_000);
const IssuedToken = z.object({ name: z.string(), token: z.string().describe("Shown this once.") });

const WorkerView = z.object({
  name: z.string(),
  revoked: z.boolean(),
  created_at: z.string(),
  ...Budget.shape,
});

function viewOf(
  { workers, budgets }: Needing<"workers" | "budgets">,
  worker: string,
): z.infer<typeof WorkerView> {
  const { name, token_sha256, created_at } = workers.get(worker);
  return { name, revoked: token_sha256 === null, created_at, ...budgets.of(name) };
}

export const workerOperations = [
  operation({
    name: "add_worker",
    summary: "Add a worker with a budget of its own, and get its token.",
    access: "owner",
    command: "workers add <name>",
    http: [{ method: "POST", url: "/v1/admin/workers", status: 201 }],
    needs: ["workers"],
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
      })
      .refine(({ budget, per_day }) => !budget || !per_day, "Give budget or per_day, not both."),
    output: IssuedToken,
    run: ({ workers }, worker) => workers.add(worker),
  }),
  operation({
    name: "list_workers",
    summary: "List the workers and their budgets.",
    access: "owner",
    command: "workers list",
    http: [{ method: "GET", url: "/v1/admin/workers" }],
    needs: ["workers", "budgets", "reservations"],
    input: z.strictObject(pageFields),
    output: z.object({ workers: z.array(WorkerView), next_cursor: nextCursor }),
    run(context, request) {
      context.reservations.expireDue();
      const { items, next_cursor } = context.workers.list(request);
      return { workers: items.map(({ name }) => viewOf(context, name)), next_cursor };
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
    needs: ["project", "workers", "budgets", "reservations"],
    input: z.strictObject({ name }),
    output: WorkerView,
    run(context, { name }) {
      const { project, workers, reservations } = context;
      transactional(project.db, () => {
        workers.revoke(name);
        reservations.cancelAll(workers.get(name).name);
      })();
      return viewOf(context, name);
    },
  }),
  operation({
    name: "grant_worker",
    summary: "Give a worker more budget or more attempts.",
    access: "owner",
    command: "workers grant <name>",
    http: [{ method: "POST", url: "/v1/admin/workers/:name/grant" }],
    needs: ["workers", "budgets"],
    input: z
      .strictObject({
        name,
        budget: amount.optional().describe("How many more counted submissions."),
        attempts: amount.optional().describe("How many more attempts."),
      })
      .refine(({ budget, attempts }) => budget || attempts, "Give budget, attempts or both."),
    output: WorkerView,
    run(context, { name, ...more }) {
      context.workers.grant(name, more);
      return viewOf(context, name);
    },
  }),
  operation({
    name: "rotate_owner",
    summary: "Replace the owner's token, here and in .holdout/owner.token.",
    access: "owner",
    command: "owner rotate",
    http: [{ method: "POST", url: "/v1/admin/owner/rotate" }],
    needs: ["workers", "project"],
    input: z.strictObject({}),
    output: IssuedToken,
    run: async ({ workers, project, caller }) => ({
      name: caller.name,
      token: await workers.rotateOwnerToken(project.ownerTokenFile),
    }),
  }),
];
