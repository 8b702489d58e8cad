/** What a worker reads before it starts. */
import { z } from "zod";
import { ListedAsset, listAssets } from "../../benchmark/assets/listing.js";
import { operation } from "../context.js";
import { outputRules } from "../requirements/output.js";
import { Requirements, requirementsOf } from "../requirements/requirements.js";

export const task = operation({
  name: "task",
  summary: "Get the task: what to build.",
  description: "The owner may revise it. `query` gives its present `task_sha256`.",
  access: "worker",
  tool: true,
  http: [{ method: "GET", url: "/v1/task" }],
  needs: ["project", "assets"],
  input: z.strictObject({}),
  output: z.object({ sha256: z.string(), text: z.string(), assets: z.array(ListedAsset) }),
  run: async ({ project, assets, baseUrl }) => ({
    ...(await project.readTask()),
    assets: await listAssets(assets, baseUrl),
  }),
});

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
