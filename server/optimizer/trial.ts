/**
 * Tries an edit: each run that showed the problem is branched at the faulty step, once with the role
 * as it is and once as proposed. The faults that code counts in the two branches decide.
 */
import {
  abandonRun,
  type Comparison,
  comparisonOf,
  INCUMBENT,
  type Journal,
  type Run,
  type StepContext,
  saveBranches,
} from "../loops/index.js";
import { changeOf, Edit, type RoleChange } from "./edit.js";
import { faultsOf, isOwnFailure } from "./faults.js";
import { firstAnswer, type Occurrence, OPTIMIZER_LOOP, problemsOf } from "./problems.js";
import type { OptimizerProject, RoleFault } from "./project.js";

/** `unproven`: neither branch showed the problem, or one was cut short through no fault of a role's. */
type Result = "won" | "lost" | "unproven";

export interface Branch extends Pick<Comparison, "id" | "output" | "errors" | "duration_ms" | "usage"> {
  ending: "finished" | "failed" | "cut short";
  faults: RoleFault[];
}

export interface Trial {
  sighting: Occurrence;
  result: Result;
  incumbent: Branch;
  proposal: Branch;
}

export type Tested =
  | { result: "refused"; edit: Edit; why: string }
  | { result: Result; edit: Edit; change: RoleChange; trials: Trial[] };

/** What came of the edit of one run of the optimizer, if it got as far. */
export const testedIn = (journal: Journal, run: string): Tested | undefined =>
  firstAnswer<Tested>(journal, run, "proposal-tester");

/** Takes nothing from the script. Called again, it goes on with the same branches. */
export async function testEdit(project: OptimizerProject, context: StepContext): Promise<Tested> {
  const { run } = context;
  const { journal } = project.engine();
  const edit = Edit.parse(firstAnswer<{ edit: unknown }>(journal, run.id, OPTIMIZER_LOOP)?.edit);
  const refused = (why: string): Tested => ({ result: "refused", edit, why });

  const problem = problemsOf(journal, run.id).find(
    ({ role, kind }) => role === edit.role && kind === edit.kind,
  );
  if (!problem) return refused("It is for none of the problems that were found.");
  const change = changeOf(journal.library(run), edit);
  if (typeof change === "string") return refused(change);
  const objection = await project.objection?.(change.after, change.before);
  if (objection) return refused(objection);

  const branch = brancher(project, context);
  const trials: Trial[] = [];
  for (const sighting of problem.sightings) {
    const incumbent = await branch(sighting, INCUMBENT, change.before);
    const proposal = await branch(sighting, "proposal", change.after);
    const result = judge(sighting, incumbent, proposal);
    trials.push({ sighting, result, incumbent, proposal });
    if (result === "lost") return { result, edit, change, trials };
  }
  return {
    result: trials.every(({ result }) => result === "won") ? "won" : "unproven",
    edit,
    change,
    trials,
  };
}

/** To win is to finish with less of the problem than the incumbent, and no more faults of other kinds. */
export function judge({ role, kind }: RoleFault, incumbent: Branch, proposal: Branch): Result {
  const same = ({ faults }: Branch): number =>
    faults.filter((fault) => fault.role === role && fault.kind === kind).length;
  const others = (branch: Branch): number => branch.faults.length - same(branch);

  if (proposal.ending === "failed") return "lost";
  if (proposal.ending === "cut short" || incumbent.ending === "cut short") return "unproven";
  // An incumbent that failed never reached the steps at which it could have made other faults.
  if (incumbent.ending === "finished" && others(proposal) > others(incumbent)) return "lost";
  if (same(proposal) < same(incumbent)) return "won";
  return same(proposal) > 0 ? "lost" : "unproven";
}

/** Runs branches one after another, each with what is left of the optimizer's own cost cap. */
function brancher(project: OptimizerProject, { run, signal }: StepContext) {
  const engine = project.engine();
  const { journal } = engine;
  let leftUsd = (run.max_cost_usd ?? Infinity) - run.usage.cost_usd;

  function save({ run: id, step, role }: Occurrence, label: string, text: string): Run {
    const max_cost_usd = leftUsd > 0 && leftUsd < Infinity ? leftUsd : undefined;
    const variants = [{ label, roles: { [role]: text } }];
    return saveBranches(engine, { id, step, variants, max_cost_usd })[0] as Run;
  }

  return async function branch(sighting: Occurrence, variant: string, text: string): Promise<Branch> {
    const label = `${variant} of ${run.id}`;
    const begun = journal
      .list({ origin: "branch", limit: 1000 })
      .items.find(({ parent }) => parent?.id === sighting.run && parent.label === label);
    const { id, loop } = begun ?? save(sighting, label, text);
    if (leftUsd <= 0) abandonRun(journal, id, "The optimizer's cost cap was reached.", engine.clock());
    const ended = await engine.run({ id, loop, signal });
    if (ended.status === "waiting")
      abandonRun(journal, id, "A trial does not wait for the owner.", engine.clock());

    const { output, errors, duration_ms, usage } = comparisonOf(ended, journal.steps(id));
    leftUsd -= usage.cost_usd;
    return {
      id,
      ending: endingOf(journal, ended),
      faults: await faultsOf(project, ended),
      output,
      errors,
      duration_ms,
      usage,
    };
  };
}

function endingOf(journal: Journal, run: Run): Branch["ending"] {
  // A worker's run may continue past a failed step, so the steps are checked as well as the run.
  const failed = journal.steps(run.id).filter((step) => !step.inherited && step.failure);
  const ownDoing = failed.every((step) => step.failure && isOwnFailure(step.failure, step));
  if (!ownDoing || (run.failure?.kind === "refused" && failed.length === 0)) return "cut short";
  return run.failure ? "failed" : "finished";
}
