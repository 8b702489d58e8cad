import { z } from "zod";
import { type Journal, usageByRole } from "./journal.js";
import { Run, Step, Stop, Usage } from "./records.js";
import { openStops } from "./stops.js";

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
