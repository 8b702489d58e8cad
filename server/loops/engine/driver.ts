/** Drives one run. Calls that the journal holds get their recorded answers, and the rest are performed. */
import { setMaxListeners } from "node:events";
import { isoTime } from "../../support/clock.js";
import { failureOf, RunError } from "../failure.js";
import { openLedger } from "../journal.js";
import type { Run, RunEvent, Step } from "../records.js";
import { allowanceOf } from "./allowance.js";
import { failedWith, isSameCall, type RunOutcome, schedule } from "./schedule.js";
import { type Call, type ScriptEvent, startScript } from "./script/script.js";
import { type ActiveRun, type EngineParts, performStep } from "./step.js";

export async function drive(
  engine: EngineParts,
  opened: Run,
  interruption: AbortSignal,
  onEvent: (event: RunEvent) => void = () => {},
): Promise<Run> {
  const { journal, clock } = engine;
  const stopping = new AbortController();
  const signal = AbortSignal.any([interruption, stopping.signal]);
  setMaxListeners(0, signal); // one for each step in flight
  const ledger = openLedger(journal, opened);
  const active: ActiveRun = {
    ledger,
    allowance: allowanceOf(ledger),
    signal,
    library: journal.library(opened),
    task: journal.snapshot(opened.task_sha256),
    onEvent,
  };
  const performed: Promise<Step>[] = [];
  const resumed = ledger.steps().length > 0;

  function stepFor(call: Call): Step | Promise<Step> {
    const recorded = ledger.step(call.key);
    if (recorded && isSameCall(recorded, call)) {
      if (recorded.ended_tick !== null) return recorded;
    } else if (recorded && !recorded.inherited) {
      throw new RunError("journal_mismatch", `Call ${call.key} is no longer the one that the journal holds.`);
    }
    const step = performStep(engine, active, call);
    performed.push(step);
    return step;
  }

  function onScriptEvent(event: ScriptEvent): void {
    const isRepeat = resumed && performed.length === 0;
    if (isRepeat || !(event.type === "log" || (event.type === "phase" && !event.quiet))) return;
    onEvent({ type: event.type, text: event.text, run: ledger.run() });
  }

  const script = await startScript({ ...opened, library: active.library, onScriptEvent });
  let outcome: RunOutcome | undefined;
  try {
    outcome = await schedule(script, stepFor);
  } catch (error) {
    if (!(error instanceof RunError)) throw error;
    outcome = failedWith(failureOf(error));
  } finally {
    script.dispose();
    stopping.abort(
      outcome?.failure ? new RunError(outcome.failure.kind, outcome.failure.message) : undefined,
    );
    await Promise.allSettled(performed);
  }

  const run = {
    ...ledger.run(),
    ...outcome,
    ended_at: outcome.status === "waiting" ? null : isoTime(clock()),
  };
  journal.withoutSync(() => journal.saveRun(run)); // a lost write is redone from the steps, which are synced
  return run;
}
