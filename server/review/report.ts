/** A review as its owner sees it. It may quote hidden tests. */
import { z } from "zod";
import { type Journal, RunSummary, Step, Usage, usageByRole } from "../loops/index.js";
import { findingsOf } from "./disputes/findings.js";
import { factsOf, OUTPUTS } from "./facts.js";
import { Draft, draftsOf } from "./leaks/gate.js";

export const ReviewReport = z.object({
  run: RunSummary.describe("`holdout run show` has its inputs, outputs and transcripts."),
  steps: z.array(Step.omit({ input: true, given: true, output: true })),
  usage_by_role: z.record(z.string(), Usage),
  inspections: z.array(OUTPUTS.inspector),
  findings: z.array(z.object({ problem: z.string() }).catchall(z.string())),
  reasons: z.string().nullable().describe("Why the verdict-writer decided as it did."),
  drafts: z.array(Draft).describe("Each draft of the feedback, with what the leak gate found in it."),
});
export type ReviewReport = z.infer<typeof ReviewReport>;

export function reportOf(journal: Journal, runId: string): ReviewReport | null {
  const run = journal.find(runId);
  if (!run?.subject) return null; // an imported run may bear the same id
  const steps = journal.steps(runId);
  const facts = factsOf((role) => steps.filter((step) => step.role === role), { lenient: true });
  return ReviewReport.parse({
    run,
    steps,
    usage_by_role: usageByRole(steps),
    inspections: facts.all("inspector"),
    findings: findingsOf(facts).map(({ fields, tests }) => ({
      ...fields,
      ...(tests.length > 0 && { tests: tests.join(", ") }),
    })),
    reasons: facts.all("verdict-writer")[0]?.reasons ?? null,
    drafts: draftsOf(facts),
  });
}
