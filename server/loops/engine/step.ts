/** Performs one call of a script, and journals it from start to end. */
import { setImmediate } from "node:timers/promises";
import type { Logger } from "pino";
import { type Clock, isoTime } from "../../support/clock.js";
import { parseInput } from "../../support/parse.js";
import { messageOf } from "../../support/refusal.js";
import { suitsSide } from "../definition.js";
import { failureOf, RunError } from "../failure.js";
import type { BuiltIn, EngineHooks, StepContext } from "../hooks.js";
import type { Journal, RunLedger } from "../journal.js";
import type { Library } from "../library.js";
import type { Performer } from "../performers/performer.js";
import { NO_USAGE, type RunEvent, type Step } from "../records.js";
import { type Role, schemaError, schemaOf } from "../role.js";
import type { Allowance } from "./allowance.js";
import type { Call } from "./script/script.js";
import { askOwner, OWNER_ROLE, ownerReview, Waiting } from "./stops.js";
import { stubOf } from "./stubs.js";

/** What all the runs of an engine share. */
export interface EngineParts {
  journal: Journal;
  hooks: EngineHooks;
  clock: Clock;
  log: Logger;
  /** Has Claude Code, or the role's own command, perform a role. */
  perform: Performer["perform"];
}

/** What all the steps of a run share. */
export interface ActiveRun {
  ledger: RunLedger;
  allowance: Allowance;
  library: Library;
  task: string;
  signal: AbortSignal;
  onEvent: (event: RunEvent) => void;
}

/** Resolves with the step done, failed or waiting. Rejects if it is to be tried again later. */
export async function performStep(engine: EngineParts, active: ActiveRun, call: Call): Promise<Step> {
  const { journal, hooks, clock, log } = engine;
  const { ledger, allowance, library, task, signal, onEvent } = active;
  const builtIn = builtInFor(hooks, call.role);
  let since = clock();
  let step = openStep(ledger, call, builtIn, since);

  function record(changes: Partial<Step>, transcript?: string): void {
    const now = clock();
    step = { ...step, ...changes, duration_ms: step.duration_ms + now - since };
    since = now;
    ledger.save(step, transcript);
    if (step.status === "running" && changes.failure)
      onEvent({ type: "log", text: `${step.role}: ${changes.failure.message}`, run: ledger.run() });
  }

  async function perform(): Promise<unknown> {
    since = clock(); // waiting for a slot is not the role's time
    signal.throwIfAborted();
    const run = ledger.run();
    const role = roleFor(library, hooks, call.role);
    const schema = schemaOf(role, call);
    const context: StepContext = {
      run,
      step: call.key,
      role: call.role,
      input: call.input,
      mode: run.origin === "branch" ? "branch" : "live",
      task,
      signal,
      steps: (name) => doneSteps(journal, run.id, name),
      askOwner: (question) => askOwner(journal, run, call.key, question, clock()),
    };
    const isBarred = step.performer === "barred";

    let answer: unknown;
    if (!builtIn) answer = await delegate(role, schema, context);
    else if (!isBarred) answer = await builtIn.run(inputFor(builtIn, call), context);
    else if (builtIn.rehearse) answer = await builtIn.rehearse(inputFor(builtIn, call), context);
    else answer = parentsAnswer(journal, context) ?? stubOf(schema);

    const output: unknown = JSON.parse(JSON.stringify(answer ?? null));
    const error = isBarred ? undefined : schemaError(schema, output);
    if (!error) return output;
    throw new RunError(
      builtIn ? "fault" : "no_output",
      `The answer of ${role.name} breaks its schema: ${error}.`,
    );
  }

  async function delegate(role: Role, schema: object, context: StepContext): Promise<unknown> {
    const hostTools = hooks.name !== "validator";
    if (role.command && !hostTools)
      throw new RunError("script_error", `The role ${role.name} names a command, which no validator runs.`);
    const workplace = (await hooks.prepare?.(context)) ?? {};
    try {
      const { answered, input: given = null } = workplace;
      if (answered && !schemaError(schema, answered.output)) {
        record({ performer: "built_in", effects: answered.effects ?? false, given });
        return answered.output;
      }
      record({ performer: role.command ? "command" : "claude", given });
      const input = workplace.input ?? call.input;
      return await engine.perform({
        role,
        schema,
        input,
        workplace,
        hostTools,
        signal,
        task,
        allowance,
        step: () => step,
        record,
        addTranscript: (lines) =>
          journal.withoutSync(() => journal.addTranscript(context.run.id, call.key, lines)),
      });
    } finally {
      await workplace.release?.();
    }
  }

  function failed(error: unknown): Partial<Step> {
    const { key, role } = call;
    const failure = { ...failureOf(error), step: key, role };
    if (failure.kind === "fault") log.error({ err: error, run: ledger.run().id, role }, "role failed");
    return { status: hooks.tolerates?.(failure) ? "done" : "failed", failure };
  }

  record({ status: "running", failure: null });
  onEvent({ type: "step_started", step, run: ledger.run() });
  let result: Partial<Step>;
  try {
    await setImmediate(undefined, { signal }); // a run of quick steps must not block the event loop
    result = { status: "done", output: await (builtIn ? perform() : allowance.withSlot(perform)) };
  } catch (error) {
    if (signal.aborted || hooks.postpones?.(error)) {
      record({ status: "interrupted", failure: signal.aborted ? null : failureOf(error) });
      throw signal.aborted ? signal.reason : error;
    }
    result = error instanceof Waiting ? { status: "waiting" } : failed(error);
  }
  record({ ...result, ended_tick: result.status === "waiting" ? null : ledger.nextTick() });
  onEvent({ type: "step_ended", step, run: ledger.run() });
  return step;
}

function builtInFor({ builtIns }: EngineHooks, role: string): BuiltIn | undefined {
  if (role === OWNER_ROLE) return ownerReview;
  return Object.hasOwn(builtIns, role) ? builtIns[role] : undefined;
}

function openStep(
  ledger: RunLedger,
  { schema: _schema, ...call }: Call,
  builtIn: BuiltIn | undefined,
  now: number,
): Step {
  const earlier = ledger.step(call.key);
  if (earlier && earlier.ended_tick === null) return { ...earlier, ...call };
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
    started_at: isoTime(now),
    duration_ms: 0,
    started_tick: ledger.nextTick(),
    ended_tick: null,
  };
}

function roleFor(library: Library, hooks: EngineHooks, name: string): Role {
  let role: Role;
  try {
    role = library.role(name);
  } catch (error) {
    throw new RunError("script_error", messageOf(error));
  }
  if (suitsSide(role, hooks.name) && (!role.built_in || builtInFor(hooks, name))) return role;
  throw new RunError(
    "script_error",
    `The role ${name} cannot be performed here, on the ${hooks.name}'s side.`,
  );
}

const inputFor = (builtIn: BuiltIn, { role, input }: Call): unknown =>
  parseInput(builtIn.input, input ?? {}, {
    locate: () => `The input of ${role}`,
    hint: "Correct the script.",
  });

const doneSteps = (journal: Journal, id: string, role?: string): Step[] =>
  journal.steps(id, role).filter((step) => step.status === "done");

function parentsAnswer(journal: Journal, { run, step, role }: StepContext): unknown {
  const done = doneSteps(journal, run.parent?.id ?? "", role);
  return (done.find(({ key }) => key === step) ?? done.at(-1))?.output;
}
