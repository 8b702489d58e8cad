/** Performs one call of a script, and journals it from start to end. */
import { setImmediate } from "node:timers/promises";
import type { Logger } from "pino";
import { type Clock, isoTime } from "../../support/clock.js";
import { parseInput } from "../../support/parse.js";
import { messageOf } from "../../support/refusal.js";
import { suitsSide } from "../definition.js";
import { failureOf, RunError } from "../failure.js";
import type { BuiltIn, EngineHooks, StepContext } from "../hooks.js";
import type { Journal } from "../journal.js";
import type { Library } from "../library.js";
import type { Assignment } from "../performers/performer.js";
import { NO_USAGE, type RunEvent, type Step } from "../records.js";
import { type Role, schemaError, schemaOf } from "../role.js";
import type { Allowance } from "./allowance.js";
import type { Ledger } from "./ledger.js";
import type { Call } from "./script/script.js";
import { askOwner, OWNER_ROLE, ownerReview, Waiting } from "./stops.js";
import { stubOf } from "./stubs.js";

/** What an engine lends each run. */
export interface Services {
  journal: Journal;
  side: EngineHooks;
  clock: Clock;
  log: Logger;
  /** Has Claude Code, or the role's own command, perform it. */
  delegate(assignment: Assignment): Promise<unknown>;
}

/** What the steps of one run share while it is driven. */
export interface Shared extends Services {
  ledger: Ledger;
  allowance: Allowance;
  library: Library;
  task: string;
  signal: AbortSignal;
  onEvent(event: RunEvent): void;
}

/** A step under way, and how to journal a change to it. */
type Progress = Pick<Assignment, "step" | "record">;

/** Resolves with the step done, failed or waiting. Rejects if it is to be tried again later. */
export async function performStep(shared: Shared, call: Call): Promise<Step> {
  const { ledger, allowance, side, signal, clock } = shared;
  let step = openStep(shared, call);
  let since = clock();
  function record(changes: Partial<Step>, transcript?: string): void {
    const now = clock();
    step = { ...step, ...changes, duration_ms: step.duration_ms + now - since };
    since = now;
    ledger.save(step, transcript);
    if (step.status === "running" && changes.failure)
      shared.onEvent({ type: "log", text: `${step.role}: ${changes.failure.message}`, run: ledger.run() });
  }

  function perform(): Promise<unknown> {
    since = clock(); // waiting for a slot is not the role's time
    signal.throwIfAborted();
    return outputOf(shared, call, { step: () => step, record });
  }

  record({ status: "running", failure: null });
  shared.onEvent({ type: "step_started", step, run: ledger.run() });
  let result: Partial<Step>;
  try {
    await setImmediate(undefined, { signal }); // a run of quick steps must not hold the event loop
    const output = await (builtInFor(side, call.role) ? perform() : allowance.withSlot(perform));
    result = { status: "done", output };
  } catch (error) {
    if (signal.aborted || side.postpones?.(error)) {
      record({ status: "interrupted", failure: signal.aborted ? null : failureOf(error) });
      throw signal.aborted ? signal.reason : error;
    }
    result = error instanceof Waiting ? { status: "waiting" } : failed(shared, call, error);
  }
  record({ ...result, ended_tick: result.status === "waiting" ? null : ledger.nextTick() });
  shared.onEvent({ type: "step_ended", step, run: ledger.run() });
  return step;
}

function failed({ side, log, ledger }: Shared, { key, role }: Call, error: unknown): Partial<Step> {
  const failure = { ...failureOf(error), step: key, role };
  if (failure.kind === "fault") log.error({ err: error, run: ledger.run().id, role }, "role failed");
  return { status: side.tolerates?.(failure) ? "done" : "failed", failure };
}

function builtInFor(side: EngineHooks, role: string): BuiltIn | undefined {
  if (role === OWNER_ROLE) return ownerReview;
  return Object.hasOwn(side.builtIns, role) ? side.builtIns[role] : undefined;
}

function openStep({ ledger, side, clock }: Shared, { schema: _schema, ...call }: Call): Step {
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

async function outputOf(shared: Shared, call: Call, progress: Progress): Promise<unknown> {
  const role = roleFor(shared, call.role);
  const schema = schemaOf(role, call);
  const builtIn = builtInFor(shared.side, role.name);
  const context = contextFor(shared, call.key);
  const isBarred = progress.step().performer === "barred";

  let answer: unknown;
  if (!builtIn) answer = await assign(shared, { role, schema, input: call.input, ...progress }, context);
  else if (!isBarred) answer = await builtIn.run(inputFor(builtIn, call), context);
  else if (builtIn.rehearse) answer = await builtIn.rehearse(inputFor(builtIn, call), context);
  else answer = parentsAnswer(shared, call) ?? stubOf(schema);

  const output: unknown = JSON.parse(JSON.stringify(answer ?? null));
  const misfit = isBarred ? undefined : schemaError(schema, output);
  if (!misfit) return output;
  throw new RunError(
    builtIn ? "fault" : "no_output",
    `The answer of ${role.name} breaks its schema: ${misfit}.`,
  );
}

function roleFor({ library, side }: Shared, name: string): Role {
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

function contextFor({ journal, ledger, task, signal, clock }: Shared, key: string): StepContext {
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

const inputFor = (builtIn: BuiltIn, { role, input }: Call): unknown =>
  parseInput(builtIn.input, input ?? {}, {
    locate: () => `The input of ${role}`,
    hint: "Correct the script.",
  });

function parentsAnswer({ journal, ledger }: Shared, { key, role }: Call): unknown {
  const done = journal.steps(ledger.run().parent?.id ?? "", role).filter((step) => step.status === "done");
  return (done.find((step) => step.key === key) ?? done.at(-1))?.output;
}

async function assign(
  shared: Shared,
  call: Progress & Pick<Assignment, "role" | "schema" | "input">,
  context: StepContext,
): Promise<unknown> {
  const { side, allowance, signal } = shared;
  const { role, input, record } = call;
  const hostTools = side.name !== "validator";
  if (role.command && !hostTools) {
    throw new RunError("script_error", `The role ${role.name} names a command, which no validator runs.`);
  }
  const workplace = (await side.prepare?.({ ...context, role: role.name, input })) ?? {};
  try {
    record({ performer: role.command ? "command" : "claude", given: workplace.input ?? null });
    return await shared.delegate({
      ...call,
      input: workplace.input ?? input,
      workplace,
      hostTools,
      signal,
      allowance,
    });
  } finally {
    await workplace.release?.();
  }
}
