import type { VNode } from "preact";
import type { Step } from "../../../loops/index.js";
import { dollars, seconds } from "../../../support/text.js";
import { Badge, Bar, pathTo, Table, toneOf, whole } from "../parts.js";

type ShownStep = Pick<
  Step,
  "key" | "role" | "label" | "phase" | "status" | "started_at" | "duration_ms" | "usage"
>;

const startOf = (step: ShownStep): number => Date.parse(step.started_at);

/** The journal has a step's time only up to its last record. */
export const elapsedMs = (step: ShownStep, now: number): number =>
  step.status === "running" ? Math.max(step.duration_ms, now - startOf(step)) : step.duration_ms;

/** A run's steps on one time axis. Each links to its input, output and transcript. */
export function Timeline({
  run,
  steps,
  now = Date.now(),
}: {
  run: string;
  steps: ShownStep[];
  now?: number;
}): VNode {
  const start = Math.min(...steps.map(startOf));
  const length = Math.max(start + 1, ...steps.map((step) => startOf(step) + elapsedMs(step, now))) - start;

  const rows = steps.map((step, at) => {
    const { key, role, label, phase, status, usage } = step;
    const tookMs = elapsedMs(step, now);
    const from = (startOf(step) - start) / length;
    return {
      Phase: <span class="soft">{phase !== steps[at - 1]?.phase && phase}</span>,
      Role: (
        <>
          <a href={pathTo("runs", run, key)}>{role}</a> <span class="soft">{label}</span>
        </>
      ),
      When: <Bar from={from} to={Math.max(1e-9, from + tookMs / length)} tone={toneOf(status)} wide />,
      Time: (
        <>
          {status !== "waiting" && seconds(tookMs)} {status !== "done" && <Badge state={status} />}
        </>
      ),
      ...(usage.turns > 0 && {
        Cost: dollars(usage.cost_usd),
        Turns: usage.turns,
        Tokens: whole(usage.input_tokens + usage.output_tokens),
      }),
    };
  });
  return (
    <div class="timeline">
      <Table rows={rows} empty="No step has started." />
    </div>
  );
}
