import { z } from "zod";
import { Refusal } from "../../support/refusal.js";
import { openStops } from "../engine/stops.js";
import { type Journal, usageByRole } from "../journal.js";
import { Run, Step, Stop, Usage } from "../records.js";

/** All of a run but its transcripts. */
export const RunView = Run.extend({
  steps: z.array(Step),
  usage_by_role: z.record(z.string(), Usage),
  stops: z.array(Stop).describe("The questions that wait for the owner."),
});
export type RunView = z.infer<typeof RunView>;

export function viewOf(journal: Journal, id: string): RunView {
  const run = journal.get(id);
  const steps = journal.steps(id);
  return { ...run, steps, usage_by_role: usageByRole(steps), stops: openStops(journal, run) };
}

/** `wanted` is a step's key, or a role for its first call. */
export function requireStep(journal: Journal, id: string, wanted: string): Step {
  const step = journal.steps(journal.get(id).id).find(({ key, role }) => key === wanted || role === wanted);
  if (step) return step;
  throw new Refusal(
    "not_found",
    `Run ${id} has no step "${wanted}".`,
    `See them with \`holdout run show ${id}\`.`,
  );
}
