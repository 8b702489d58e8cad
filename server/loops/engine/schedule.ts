import { canonicalJson } from "../../support/digest.js";
import { type Failure, failure } from "../failure.js";
import type { RunStatus, Step } from "../records.js";
import { type Call, type Script, STUCK } from "./script/script.js";

export interface RunOutcome {
  status: RunStatus;
  output: unknown;
  failure: Failure | null;
}

export const isSameCall = (step: Step, call: Call): boolean =>
  step.role === call.role && canonicalJson(step.input) === canonicalJson(call.input);

export const failedWith = (cause: Failure | null): RunOutcome => ({
  status: "failed",
  output: null,
  failure: cause,
});

/**
 * Feeds a script until it ends, a step fails, or all that is left waits for the owner. `stepFor` gives
 * a recorded step at once, or performs the call. Answers are given in the order in which their steps
 * first ended, so a resumed script sees them in the same order as before.
 */
export async function schedule(
  script: Script,
  stepFor: (call: Call) => Step | Promise<Step>,
): Promise<RunOutcome> {
  const ready: Step[] = [];
  const errors: unknown[] = [];
  let inFlight = 0;
  let waiting = false;
  let wake = (): void => {};

  function start(call: Call): void {
    const step = stepFor(call);
    if (!(step instanceof Promise)) return void ready.push(step);
    inFlight++;
    const settle =
      <Value>(list: Value[]) =>
      (value: Value) => {
        list.push(value);
        inFlight--;
        wake();
      };
    step.then(settle(ready), settle(errors));
  }

  for (;;) {
    script.takeCalls().forEach(start);
    const ending = script.ending();
    if (ending?.defect) return failedWith(failure("script_error", ending.defect.message));

    const step = takeEarliest(ready);
    if (step?.status === "failed") return failedWith(step.failure);
    if (step?.status === "waiting") waiting = true;
    else if (step) script.answer(step.key, step.output);
    else if (errors.length > 0) throw errors[0];
    else if (inFlight > 0) await new Promise<void>((resolve) => (wake = resolve));
    else if (waiting) return { status: "waiting", output: null, failure: null };
    else if (ending) return { status: "done", output: ending.output, failure: null };
    else return failedWith(failure("script_error", STUCK.message));
  }
}

function takeEarliest(steps: Step[]): Step | undefined {
  const tick = (at: number): number => steps[at]?.ended_tick ?? Infinity;
  const earliest = steps.reduce((best, _step, at) => (tick(at) < tick(best) ? at : best), 0);
  return steps.splice(earliest, 1)[0];
}
