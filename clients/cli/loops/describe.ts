/** Runs, steps and stops as people read them. */
import { answerCommand, type RunView, type Stop } from "../../../server/loops/index.js";
import { dollars, seconds } from "../../../server/support/text.js";
import { table } from "../output.js";

export const describeQuestion = ({ run, step, question, document }: Stop): string =>
  [`Run ${run} asks at step ${step}: ${question}`, document].filter(Boolean).join("\n\n");

export const describeStop = (stop: Stop): string =>
  `${describeQuestion(stop)}\n\nAnswer with: ${answerCommand(stop)}`;

export function describeOutcome({ id, loop, status, usage, failure, output, stops, steps }: RunView): string {
  const heldUp = steps.filter((step) => step.ended_tick === null && step.failure);
  const where = failure?.step ? ` at step ${failure.step} (${failure.role})` : "";
  return [
    `Run ${id} of ${loop}: ${status}, ${dollars(usage.cost_usd)}.`,
    ...(failure ? [`${failure.kind}${where}: ${failure.message}`] : []),
    ...heldUp.map((step) => `Step ${step.key} is held up: ${step.failure?.message}`),
    ...(output === null ? [] : [JSON.stringify(output, null, 2)]),
    ...stops.map(describeStop),
  ].join("\n");
}

export const describeSteps = ({ steps }: RunView): string =>
  table(
    steps.map(({ key, phase, role, performer, inherited, status, duration_ms, usage }) => ({
      step: key,
      phase,
      role,
      by: inherited ? "inherited" : performer,
      status,
      time: seconds(duration_ms),
      turns: usage.turns,
      tokens: usage.input_tokens + usage.output_tokens,
      cost: dollars(usage.cost_usd),
    })),
    "No steps.",
  );
