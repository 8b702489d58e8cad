import type { Journal } from "./journal.js";
import { type Run, type Step, type ToolCall, totalUsage } from "./records.js";

/** What is left of a run's cost cap, and of its time for processes. */
export interface Allowance {
  costUsd: number;
  ms: number;
}

/** Holdout's own tools may be measuring, which no time limit of a run counts. */
export const msInOurTools = (calls: readonly ToolCall[]): number =>
  calls.reduce((sum, call) => sum + (call.name.startsWith("mcp__") ? call.duration_ms : 0), 0);

/** One run's part of the journal, held by its driver. Memory changes only after the disk has. */
export interface Ledger {
  run(): Run;
  step(key: string): Step | undefined;
  steps(): Step[];
  nextTick(): number;
  /** Saves a step, with a transcript to add to it. Anything that was paid for is synced. */
  save(step: Step, transcript?: string): void;
  allowance(): Allowance;
}

export function openLedger(journal: Journal, opened: Run): Ledger {
  const byKey = new Map(journal.steps(opened.id).map((step) => [step.key, step]));
  const steps = (): Step[] => [...byKey.values()];
  let run = opened;
  let tick = steps().reduce((last, step) => Math.max(last, step.ended_tick ?? step.started_tick), 0);

  function save(step: Step, transcript?: string): void {
    const paid = transcript !== undefined;
    const others = paid ? steps().filter((other) => other.key !== step.key && !other.inherited) : [];
    const next = paid ? { ...run, usage: totalUsage([...others, step].map((each) => each.usage)) } : run;
    const commit = paid || step.ended_tick !== null ? "durably" : "lightly";
    journal[commit](() => {
      journal.saveStep(run.id, step);
      if (!paid) return;
      journal.addTranscript(run.id, step.key, transcript);
      journal.saveRun(next);
    });
    byKey.set(step.key, step);
    run = next;
  }

  function allowance(): Allowance {
    const timed = steps().filter((step) => step.attempts > 0 && !step.inherited);
    return {
      costUsd: (run.max_cost_usd ?? Infinity) - run.usage.cost_usd,
      ms: timed.reduce(
        (left, step) => left - step.duration_ms + msInOurTools(step.tool_calls),
        run.timeout_ms ?? Infinity,
      ),
    };
  }

  return { run: () => run, step: (key) => byKey.get(key), steps, nextTick: () => ++tick, save, allowance };
}
