/** How a validator or a worker plugs into the engine. These hooks are trusted, and a script is not. */
import type { z } from "zod";
import type { Toolbox } from "../protocol/operation.js";
import type { Failure } from "./failure.js";
import type { OwnerAnswer, Question, Run, SideName, Step } from "./records.js";

export interface EngineHooks {
  name: SideName;
  /** By role name. One listed here is performed here, whatever its role file says. */
  builtIns: Record<string, BuiltIn>;
  /** Called before each call of any other role. To refuse the call, throw. */
  prepare?(call: StepContext): Workplace | Promise<Workplace>;
  /** Whether the script gets `null` for this failed call and goes on. By default the run fails. */
  tolerates?(failure: Failure): boolean;
  /** Whether an error means "try later". `engine.run` then rejects with it, and the run can be resumed. */
  postpones?(error: unknown): boolean;
  /** The owner has answered a run that has a `subject`. Whoever started it should run it again. */
  onAnswer?(run: Run): void;
}

export interface StepContext {
  /** With `args`, `params` and `subject` as its starter gave them, which no script can change. */
  run: Run;
  /** The step's key. Whatever has effects must be idempotent on (`run.id`, `step`). */
  step: string;
  role: string;
  /** What the script passed. */
  input: unknown;
  /** A branch tries a variant, and must change nothing that a live run could see. */
  mode: "live" | "branch";
  /** The task as it was when the run started. */
  task: string;
  signal: AbortSignal;
  /** The journal's record of this run's finished steps, oldest first: all, or those of one role. */
  steps: (role?: string) => Step[];
  /** The owner's answer to exactly this question. Until there is one it throws, and the run waits. */
  askOwner: (question: Question) => OwnerAnswer;
}

export interface BuiltIn<Input extends z.ZodType = z.ZodType> {
  input: Input;
  /** Whether it publishes, submits, or writes the benchmark, the wiki or the owner's files. */
  effects: boolean;
  /** Gives JSON that fits the role's `output` schema. Throwing fails the run; see `RunError`. */
  run(input: z.output<Input>, context: StepContext): unknown;
  /** Stands in for a role with effects in a branch. Without it, the parent's answer is repeated. */
  rehearse?(input: z.output<Input>, context: StepContext): unknown;
}

/** Declares a built-in role with its input's type inferred. */
export const builtIn = <Input extends z.ZodType>(role: BuiltIn<Input>): BuiltIn => role;

/** Where and with what one call of a role is performed. */
export interface Workplace {
  /** Given to the role in place of the script's input, and journalled as `given`. */
  input?: unknown;
  /**
   * The answer, where code knows it, and whether finding it changed anything. No process is started,
   * unless the role's file asks for more than this output holds.
   */
  answered?: { output: unknown; effects?: boolean };
  /** Served for this call alone. A role file that lists `tools` gets only those that it names. */
  toolbox?: Toolbox;
  /** By default an empty folder, which is all that a validator's role ever gets. */
  cwd?: string;
  /** Added to the few variables that Claude Code is handed. */
  env?: Record<string, string>;
  /** Worker only: Claude Code loads the `CLAUDE.md`, skills and settings of `cwd`. */
  loadsProject?: boolean;
  /** Worker only: further flags for Claude Code, such as `--settings`. */
  flags?: string[];
  /** Turns the command line into a confined one. Everything it needs is in its arguments and environment. */
  wrap?: (argv: string[]) => string[];
  /** Called once the call is over, however it ended. */
  release?(): void | Promise<void>;
}
