/** A run as a receipt. It holds names, counts and digests of the journal's records, and none of their content. */
import { digestOf } from "../../../support/digest.js";
import { plural } from "../../../support/text.js";
import type { Step } from "../../records.js";
import type { Recording } from "../recording.js";
import { type Cycle, NO_MUTATION, type ReceiptConfig, STAGES } from "./schemas.js";

const anchor = (value: unknown): string => `sha256:${digestOf(value)}`;

const wasExecuted = (step: Step): boolean => step.performer !== "barred" && !step.inherited;

const READ_ONLY_TOOL =
  /^(Read|Grep|Glob|StructuredOutput|mcp__holdout__((list|read|search)_\w+|wiki_(pack|read|search)))$/;

/** False only where the journal shows that the step could change nothing outside its run. */
function mayHaveMutated({ effects, performer, tool_calls, attempts }: Step): boolean {
  if (effects || performer === "command") return true;
  // The tool calls of a process are lost if Holdout is killed while it runs.
  return attempts > 1 || tool_calls.some(({ name }) => !READ_ONLY_TOOL.test(name));
}

export function receiptOf({ run, steps, stops }: Recording): Cycle {
  const executed = steps.filter(wasExecuted);
  const answered = stops.filter((stop) => stop.answer);
  const troubled = steps.filter((step) => step.failure || step.attempts > 1);
  const ended = steps.filter((step) => step.ended_tick !== null);
  const audit_receipts = [
    ...ended.map((step) => ({ id: `step-${step.key}`, evidence: [anchor(step)] })),
    { id: "run", evidence: [anchor(run)] },
  ];
  const limits = { params: run.params, max_cost_usd: run.max_cost_usd, timeout_ms: run.timeout_ms };

  const stages: Record<(typeof STAGES)[number], [summary: string, evidence: string[]]> = {
    ingest: ["The task and the run's arguments.", [`sha256:${run.task_sha256}`, anchor(run.args)]],
    assess: [`The parameters and limits, on the ${run.side}'s side.`, [anchor(limits)]],
    plan: [`The snapshot of ${run.loop} and its roles.`, [`sha256:${run.library_sha256}`]],
    task: [`${plural(steps.length, "call")} made by the script.`, steps.map((step) => anchor(step.input))],
    execute: [`${plural(executed.length, "call")} performed.`, executed.map((step) => anchor(step.output))],
    audit: [
      `${plural(audit_receipts.length, "record")} in the journal.`,
      audit_receipts.flatMap((each) => each.evidence),
    ],
    review: [`${plural(answered.length, "answer")} from the owner.`, answered.map(anchor)],
    replan: [`${plural(troubled.length, "call")} failed or resumed.`, troubled.map(anchor)],
    confirm: [`The run is ${run.status}${run.failure ? `: ${run.failure.kind}` : ""}.`, [anchor(run.output)]],
  };

  const confirmed = run.status === "done";
  return {
    cycle_id: run.id,
    mutation_default: NO_MUTATION,
    stages: STAGES.map((name) => ({ name, summary: stages[name][0], evidence: stages[name][1] })),
    tasks: steps.map((step) => ({
      id: step.key,
      promoted: wasExecuted(step),
      evidence: [anchor(step.input)],
    })),
    executions: executed.map((step) => ({
      task: step.key,
      action: step.role,
      mutates: mayHaveMutated(step),
    })),
    audit_receipts,
    confirmation: { confirmed, audit_receipts: confirmed ? audit_receipts.map((each) => each.id) : [] },
  };
}

/** A policy that permits what this cycle executed and no more: a start for checking later ones. */
export const configFor = ({ executions }: Cycle): ReceiptConfig => ({
  project_root: ".",
  stages: [...STAGES],
  policy: { mutation_default: NO_MUTATION, allow: [...new Set(executions.map(({ action }) => action))] },
});
