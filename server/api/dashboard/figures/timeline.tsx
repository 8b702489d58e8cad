import type { VNode } from "preact";
import type { Step } from "../../../loops/index.js";
import { dollars, seconds } from "../../../support/text.js";
import { Badge, Bar, pathTo, Table, toneOf } from "../parts.js";

type ShownStep = Pick<
  Step,
  "key" | "role" | "label" | "phase" | "status" | "started_at" | "duration_ms" | "usage"
>;

/** A run's steps on one time axis. Each links to its input, output and transcript. */
export function Timeline({ run, steps }: { run: string; steps: ShownStep[] }): VNode {
  const startOf = (step: ShownStep): number => Date.parse(step.started_at);
  const start = Math.min(...steps.map(startOf));
  const length = Math.max(start + 1, ...steps.map((step) => startOf(step) + step.duration_ms)) - start;

  const rows = steps.map((step, at) => {
    const { key, role, label, phase, status, duration_ms, usage } = step;
    const from = (startOf(step) - start) / length;
    return {
      Phase: <span class="soft">{phase !== steps[at - 1]?.phase && phase}</span>,
      Role: (
        <>
          <a href={pathTo("runs", run, key)}>{role}</a> <span class="soft">{label}</span>
        </>
      ),
      When: <Bar from={from} to={Math.max(1e-9, from + duration_ms / length)} tone={toneOf(status)} wide />,
      Time: status === "done" ? seconds(duration_ms) : <Badge state={status} />,
      ...(usage.turns > 0 && {
        Cost: dollars(usage.cost_usd),
        Turns: usage.turns,
        Tokens: (usage.input_tokens + usage.output_tokens).toLocaleString("en-US"),
      }),
    };
  });
  return (
    <div class="timeline">
      <Table rows={rows} empty="No step has started." />
    </div>
  );
}
