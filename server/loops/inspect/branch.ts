/**
 * A branch is a run that inherits a recorded run's steps up to one of them, and goes on from there
 * with the project's present files and one variant laid over them. Its effects are barred.
 */
import { z } from "zod";
import { Refusal } from "../../support/refusal.js";
import type { Engine } from "../engine/engine.js";
import { costCapOf, newRunId, saveNewRun } from "../engine/start.js";
import { Failure } from "../failure.js";
import type { Journal } from "../journal.js";
import { libraryOf, pathOf } from "../library.js";
import { Fields, type Run, RunStatus, type Step, Usage } from "../records.js";
import { requireStep } from "./view.js";

/** The label of the variant that changes nothing. */
export const INCUMBENT = "incumbent";

const Variant = z.strictObject({
  label: z.string().min(1).max(200),
  roles: z.record(z.string(), z.string()).default({}).describe("The text of role files, by name."),
  params: Fields.default({}),
});

export const BranchRequest = z.object({
  id: z.string().describe("The recorded run."),
  step: z
    .string()
    .optional()
    .describe("A step's key, or a role for its first call. By default, where the run failed."),
  variants: z.array(Variant).min(1, "there must be at least one.").max(16),
  max_cost_usd: z.number().positive().optional().describe("For each branch. By default, the run's own cap."),
});
export type BranchRequest = z.input<typeof BranchRequest>;

export const Comparison = z.object({
  label: z.string(),
  id: z.string(),
  status: RunStatus,
  output: z.unknown(),
  failure: Failure.nullable(),
  errors: z.int().describe("Failed steps and tool calls, and processes that had to be started again."),
  duration_ms: z.number(),
  usage: Usage,
  barred: z
    .array(z.object({ role: z.string(), input: z.unknown() }))
    .describe("The effects that it asked for."),
});
export type Comparison = z.infer<typeof Comparison>;

/** Records a branch for each variant, ready to be run by its id. If one is wrong, none is recorded. */
export function saveBranches(engine: Engine, request: BranchRequest): Run[] {
  const { journal, clock } = engine;
  const { id, step, variants, max_cost_usd } = BranchRequest.parse(request);
  const parent = journal.get(id);
  if (parent.origin !== "live" || parent.status === "running") {
    const why = parent.origin === "live" ? "has not ended" : "was not run live here";
    throw new Refusal("wrong_state", `Run ${id} ${why}, so it cannot be branched.`, "Choose another run.");
  }
  const { from, inherited } = fork(journal, parent, step ?? parent.failure?.step);
  const present = engine.library();

  function save({ label, roles, params }: z.output<typeof Variant>): Run {
    const changed = Object.entries(roles).map(([name, text]) => [pathOf("role", name), text]);
    const library = libraryOf({ ...present.files, ...Object.fromEntries(changed) });
    for (const name of Object.keys(roles)) {
      present.text("role", name); // a variant changes a role, and adds none
      library.role(name);
    }

    const declared = library
      .definition(parent.loop)
      .parameters.map(({ name }) => [name, parent.params[name]]);
    const asked = {
      id: newRunId(id.slice(0, 100)),
      loop: parent.loop,
      parent: { id, step: from, label },
      subject: parent.subject ?? undefined,
      args: parent.args,
      params: { ...Object.fromEntries(declared), ...params },
      task: journal.snapshot(parent.task_sha256),
      maxCostUsd: max_cost_usd ?? costCapOf(params) ?? parent.max_cost_usd ?? undefined,
      timeoutMs: parent.timeout_ms ?? undefined,
    };
    const branch = saveNewRun(journal, library, parent.side, asked, clock());
    for (const each of inherited) journal.saveStep(branch.id, { ...each, inherited: true });
    return branch;
  }
  return journal.durably(() => variants.map(save));
}

/** A call made before the chosen step had ended cannot depend on it, so it is kept. */
function fork(
  journal: Journal,
  parent: Run,
  wanted: string | undefined,
): { from: string; inherited: Step[] } {
  const chosen = wanted === undefined ? undefined : requireStep(journal, parent.id, wanted);
  if (!chosen && !parent.failure) {
    const hint = `Name one with --step. \`holdout run show ${parent.id}\` lists them.`;
    throw new Refusal("bad_input", `Run ${parent.id} did not fail, so there is no step to start from.`, hint);
  }
  const isKept = (step: Step): boolean =>
    step.key !== chosen?.key &&
    step.status === "done" &&
    step.started_tick < (chosen?.ended_tick ?? Infinity);
  return { from: chosen?.key ?? "end", inherited: journal.steps(parent.id).filter(isKept) };
}

/** A branch's own part: nothing that it inherited is counted. */
export function comparisonOf(run: Run, steps: readonly Step[]): Comparison {
  const own = steps.filter((step) => !step.inherited);
  const errorsOf = ({ failure, tool_calls, attempts }: Step): number =>
    Number(failure !== null) + tool_calls.filter((call) => call.failed).length + Math.max(0, attempts - 1);
  return {
    label: run.parent?.label ?? run.id,
    id: run.id,
    status: run.status,
    output: run.output,
    failure: run.failure,
    errors: own.reduce((sum, step) => sum + errorsOf(step), 0),
    duration_ms: own.reduce((sum, step) => sum + step.duration_ms, 0),
    usage: run.usage,
    barred: own.filter((step) => step.performer === "barred").map(({ role, input }) => ({ role, input })),
  };
}
