import type { Journal } from "../journal.js";
import { type Run, type Step, totalUsage } from "../records.js";

/** One run's part of the journal, held by its driver. Each change is written to disk before it is made in memory. */
export interface Ledger {
  run(): Run;
  step(key: string): Step | undefined;
  steps(): Step[];
  nextTick(): number;
  /** Saves a step, with a transcript to add to it. Anything that was paid for is synced. */
  save(step: Step, transcript?: string): void;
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
    const commit = paid || step.ended_tick !== null ? "durably" : "withoutSync";
    journal[commit](() => {
      journal.saveStep(run.id, step);
      if (!paid) return;
      journal.addTranscript(run.id, step.key, transcript);
      journal.saveRun(next);
    });
    byKey.set(step.key, step);
    run = next;
  }

  return { run: () => run, step: (key) => byKey.get(key), steps, nextTick: () => ++tick, save };
}
