/** The roles that write loops, set a project up and share its changes. */
import { z } from "zod";
import { type BuiltIn, builtIn, type StepContext, type Workplace } from "../loops/index.js";
import { briefReviewer, planContribution, REVIEWER, sendContribution } from "./contribution.js";
import { briefDrafter, checkDraft, DRAFTERS, installDraft } from "./drafts.js";
import type { AuthoringProject } from "./project.js";
import { briefPlanner, checkPlan, PLANNER, writePlan } from "./setup.js";

const BRIEFS = new Map<string, (project: AuthoringProject, call: StepContext) => Workplace>([
  ...DRAFTERS.map((role) => [role, briefDrafter] as const),
  [PLANNER, briefPlanner],
  [REVIEWER, briefReviewer],
]);

export const authoringBrief = (project: AuthoringProject, call: StepContext): Workplace | undefined =>
  BRIEFS.get(call.role)?.(project, call);

export function authoringRoles(project: AuthoringProject): Record<string, BuiltIn> {
  const role = (perform: (project: AuthoringProject, context: StepContext) => unknown): BuiltIn =>
    builtIn({ input: z.unknown(), effects: false, run: (_input, context) => perform(project, context) });
  return {
    "draft-checker": role(checkDraft),
    "draft-installer": { ...role(installDraft), effects: true },
    "setup-checker": role(checkPlan),
    "setup-writer": { ...role(writePlan), effects: true },
    "contribution-planner": role(planContribution),
    "contribution-sender": { ...role(sendContribution), effects: true },
  };
}
