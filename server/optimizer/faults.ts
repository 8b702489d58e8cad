/** What went wrong in a run, and which role caused it. Code reads this from the journal, with no model. */
import type { Failure, Run, Step } from "../loops/index.js";
import { truncate } from "../support/text.js";
import type { OptimizerProject, RoleFault } from "./project.js";

const DETAIL_CHARACTERS = 1000;
const MANY_REFUSALS = 3;

/** Only these follow a role file's instructions. */
export const followsInstructions = ({ performer }: Step): boolean =>
  performer === "claude" || performer === "command";

export const blame = (step: Step | undefined, kind: string, detail: string): RoleFault[] =>
  step ? [{ role: step.role, step: step.key, kind, detail: truncate(detail, DETAIL_CHARACTERS) }] : [];

/** A role's answers. In a branch, a barred step only repeats its parent's, which says nothing of the branch. */
export const answersOf = <Output>(steps: Step[], role: string): (Step & { output: Output })[] =>
  steps.filter(
    (step): step is Step & { output: Output } =>
      step.role === role && step.output !== null && step.performer !== "barred",
  );

/** The call of `role` whose work `check` looked at. */
export const checkedBy = (steps: Step[], check: Step, role: string): Step | undefined =>
  steps.findLast((step) => step.role === role && step.started_tick < check.started_tick);

/** An outage, or a run's cost cap, falls on whichever role happens to be at work. */
export const isOwnFailure = ({ kind, derailed }: Failure, { performer }: Step): boolean =>
  (derailed && kind !== "cost_cap") || (kind === "crashed" && performer === "command");

function ownFaults(step: Step): RoleFault[] {
  const { failure, tool_calls } = step;
  if (failure && isOwnFailure(failure, step)) return blame(step, failure.kind, failure.message);
  const refused = tool_calls.filter(({ name, failed }) => failed && name.startsWith("mcp__")).length;
  return refused >= MANY_REFUSALS ? blame(step, "tools_misused", `${refused} tool calls were refused.`) : [];
}

/** In the order of their steps. What a branch inherited is not its own. */
export async function faultsOf(project: OptimizerProject, run: Run): Promise<RoleFault[]> {
  const steps = project.engine().journal.steps(run.id);
  const fromHooks = (await project.faults?.(steps, run)) ?? [];
  return steps
    .filter((step) => followsInstructions(step) && !step.inherited)
    .flatMap((step) => [...ownFaults(step), ...fromHooks.filter((fault) => fault.step === step.key)]);
}
