/** Adds to any side the roles that write loops, set a project up and share its changes. */
import { z } from "zod";
import {
  type BuiltIn,
  builtIn,
  type EngineHooks,
  type RoleCall,
  type StepContext,
  type Workplace,
} from "../loops/index.js";
import { briefReviewer, planContribution, REVIEWER, sendContribution } from "./contribution.js";
import { briefDrafter, checkDraft, DRAFTERS, installDraft } from "./drafts.js";
import type { Host } from "./host.js";
import { briefPlanner, checkPlan, PLANNER, writePlan } from "./setup.js";

const BRIEFS = new Map<string, (host: Host, call: RoleCall) => Workplace>([
  ...DRAFTERS.map((role) => [role, briefDrafter] as const),
  [PLANNER, briefPlanner],
  [REVIEWER, briefReviewer],
]);

export function withAuthoring(side: EngineHooks, host: Host): EngineHooks {
  const role = (perform: (host: Host, context: StepContext) => unknown): BuiltIn =>
    builtIn({ input: z.unknown(), effects: false, run: (_input, context) => perform(host, context) });
  return {
    ...side,
    builtIns: {
      ...side.builtIns,
      "draft-checker": role(checkDraft),
      "draft-installer": { ...role(installDraft), effects: true },
      "setup-checker": role(checkPlan),
      "setup-writer": { ...role(writePlan), effects: true },
      "contribution-planner": role(planContribution),
      "contribution-sender": { ...role(sendContribution), effects: true },
    },
    async prepare(call) {
      const brief = BRIEFS.get(call.role)?.(host, call);
      return { ...(await side.prepare?.(call)), ...brief };
    },
  };
}
