/** Performs one call of a script, and journals it from start to end. */
import { setImmediate } from "node:timers/promises";
import type { Logger } from "pino";
import { type Clock, isoTime } from "../support/clock.js";
import { parseInput } from "../support/parse.js";
import { messageOf } from "../support/refusal.js";
import { suitsSide } from "./definition.js";
import { failureOf, RunError } from "./failure.js";
import type { Journal } from "./journal.js";
import type { Ledger } from "./ledger.js";
import type { Library } from "./library.js";
import type { Assignment } from "./performer.js";
import { NO_USAGE, type Step } from "./records.js";
import type { Role } from "./role.js";
import type { Call } from "./script/script.js";
import type { BuiltIn, Side, StepContext } from "./side.js";
import { askOwner, OWNER_ROLE, ownerReview, Waiting } from "./stops.js";
import { stubOf } from "./stubs.js";

/** What all the steps of one run share. */
export interface Stage {
  journal: Journal;
  ledger: Ledger;
  library: Library;
  side: Side;
  task: string;
  clock: Clock;
  log: Logger;
  signal: AbortSignal;
  delegate(assignment: Assignment): Promise<unknown>;
  announce(type: "step_started" | "step_ended", step: Step): void;
}

/** Resolves with the step done, failed or waiting. Rejects if it is to be tried again later. */
export async function performStep(stage: Stage, call: Call): Promise<Step> {
  const { ledger, side, signal, clock } = stage;
  let step = openStep(stage, call);
  let since = clock();
  function record(changes: Partial<Step>, transcript?: string): void {
    const now = clock();
    step = { ...step, ...changes, duration_ms: step.duration_ms + now - since };
    since = now;
    ledger.save(step, transcript);
  }

  record({ status: "running", failure: null });
  stage.announce("step_started", step);
  let result: Partial<Step>;
  try {
    await setImmediate(undefined, { signal }); // a run of quick steps must not hold the event loop
    result = { status: "done", output: await outputOf(stage, () => step, record) };
  } catch (error) {
    if (signal.aborted || side.postpones?.(error)) {
      record({ status: "interrupted", failure: signal.aborted ? null : failureOf(error) });
      throw signal.aborted ? signal.reason : error;
    }
    result = error instanceof Waiting ? { status: "waiting" } : failed(stage, call, error);
  }
  record({ ...result, ended_tick: result.status === "waiting" ? null : ledger.nextTick() });
  stage.announce("step_ended", step);
  return step;
}

function failed({ side, log, ledger }: Stage, { key, role }: Call, error: unknown): Partial<Step> {
  const failure = { ...failureOf(error), step: key, role };
  if (failure.kind === "fault") log.error({ err: error, run: ledger.run().id, role }, "role failed");
  return { status: side.tolerates?.(failure) ? "done" : "failed", failure };
}

function builtInFor(side: Side, role: string): BuiltIn | undefined {
  if (role === OWNER_ROLE) return ownerReview;
  return Object.hasOwn(side.builtIns, role) ? side.builtIns[role] : undefined;
}

function openStep({ ledger, side, clock }: Stage, call: Call): Step {
  const earlier = ledger.step(call.key);
  if (earlier && earlier.ended_tick === null) return { ...earlier, ...call };
  const builtIn = builtInFor(side, call.role);
  const effects = builtIn?.effects ?? false;
  const barred = effects && ledger.run().origin === "branch";
  return {
    ...call,
    performer: barred ? "barred" : builtIn ? "built_in" : "claude",
    effects,
    inherited: false,
    status: "running",
    given: null,
    output: null,
    failure: null,
    usage: NO_USAGE,
    tool_calls: [],
    attempts: 0,
    session: null,
    started_at: isoTime(clock()),
    duration_ms: 0,
    started_tick: ledger.nextTick(),
    ended_tick: null,
  };
}

async function outputOf(stage: Stage, step: () => Step, record: Assignment["record"]): Promise<unknown> {
  const role = roleFor(stage, step().role);
  const builtIn = builtInFor(stage.side, role.name);
  const context = contextFor(stage, step().key);
  const raw = builtIn
    ? await performBuiltIn(stage, builtIn, role, step(), context)
    : await delegate(stage, role, context, { step, record });

  const output: unknown = JSON.parse(JSON.stringify(raw ?? null));
  const misfit = step().performer === "barred" ? undefined : role.misfit(output);
  if (!misfit) return output;
  throw new RunError(
    builtIn ? "fault" : "no_output",
    `The answer of ${role.name} breaks its schema: ${misfit}.`,
  );
}

function roleFor({ library, side }: Stage, name: string): Role {
  let role: Role;
  try {
    role = library.role(name);
  } catch (error) {
    throw new RunError("script_error", messageOf(error));
  }
  if (suitsSide(role, side.name) && (!role.built_in || builtInFor(side, name))) return role;
  throw new RunError(
    "script_error",
    `The role ${name} cannot be performed here, on the ${side.name}'s side.`,
  );
}

function contextFor({ journal, ledger, task, signal, clock }: Stage, key: string): StepContext {
  const run = ledger.run();
  return {
    run,
    step: key,
    mode: run.origin === "branch" ? "branch" : "live",
    task,
    signal,
    steps: (role) => journal.steps(run.id, role).filter((step) => step.status === "done"),
    askOwner: (question) => askOwner(journal, run, key, question, clock()),
  };
}

function performBuiltIn(
  { journal }: Stage,
  builtIn: BuiltIn,
  role: Role,
  step: Step,
  context: StepContext,
): unknown {
  const input = parseInput(builtIn.input, step.input ?? {}, {
    locate: () => `The input of ${role.name}`,
    hint: "Correct the script.",
  });
  if (step.performer !== "barred") return builtIn.run(input, context);
  if (builtIn.rehearse) return builtIn.rehearse(input, context);
  const recorded = journal
    .steps(context.run.parent?.id ?? "", role.name)
    .filter((each) => each.status === "done");
  return (recorded.find((each) => each.key === step.key) ?? recorded.at(-1))?.output ?? stubOf(role.output);
}

async function delegate(
  stage: Stage,
  role: Role,
  context: StepContext,
  { step, record }: Pick<Assignment, "step" | "record">,
): Promise<unknown> {
  const { side, ledger, signal } = stage;
  const hostTools = side.name !== "validator";
  if (role.command && !hostTools) {
    throw new RunError("script_error", `The role ${role.name} names a command, which no validator runs.`);
  }
  const workplace = (await side.prepare?.({ ...context, role: role.name, input: step().input })) ?? {};
  try {
    record({ performer: role.command ? "command" : "claude", given: workplace.input ?? null });
    return await stage.delegate({
      role,
      input: workplace.input ?? step().input,
      workplace,
      hostTools,
      signal,
      allowance: () => ledger.allowance(),
      step,
      record,
    });
  } finally {
    await workplace.release?.();
  }
}
