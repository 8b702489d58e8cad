import { z } from "zod";
import { Amendment } from "../../setup/amend-schemas.js";
import { operation } from "../context.js";

export const amendTerms = operation({
  name: "amend_terms",
  summary:
    "Freeze a corrected grader, harness or reference as a new revision, and show which results it changes.",
  description:
    "It takes them from the project's folder and holdout.yaml, and tries them as `init` does. Published results stand.",
  access: "owner",
  command: "terms amend",
  http: [{ method: "POST", url: "/v1/admin/terms/amend" }],
  needs: ["amend"],
  input: z.strictObject({
    reason: z.string().trim().min(1).max(2000).describe("What was wrong, for the record."),
    dry_run: z.boolean().optional().describe("Only show which results would change."),
    approve: z
      .string()
      .optional()
      .describe("The `sha256` of a dry run: freeze exactly that, without measuring the submissions again."),
  }),
  output: Amendment,
  run: ({ amend }, request) => amend(request),
});
