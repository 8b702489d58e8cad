import type { Logger } from "pino";
import type { Clock } from "../support/clock.js";
import type { Journal } from "./journal.js";
import type { Answer, Fields, Run, Step, Stop } from "./records.js";
import type { Side } from "./side.js";

export interface EngineOptions {
  /** Where `runs.db` lives: a project's `.holdout/`. */
  stateDir: string;
  /** Holds `loops/`, `workflows/` and `agents/`: a project's `.claude/`, or `SHIPPED_LIBRARY`. */
  libraryDir: string;
  side: Side;
  /** Claude Code is handed only the variables of this that it needs. */
  env: NodeJS.ProcessEnv;
  /** The command that starts Claude Code. */
  claude?: readonly string[];
  clock?: Clock;
  log?: Logger;
}

export interface RunRequest {
  loop: string;
  /** Starting an id that exists resumes that run, as it was first asked for. */
  id?: string;
  /** What the run is about, such as a submission's id. Its starter resumes it after the owner's answer. */
  subject?: string;
  args?: Fields;
  /** Checked against the definition, which gives the defaults. */
  params?: Fields;
  task?: string;
  /** By default the parameter `max_cost_usd`, if the loop has one. */
  maxCostUsd?: number;
  /** For all calls of Claude Code together, outages included. Built-in roles are not timed. */
  timeoutMs?: number;
  /** Takes a failed run up again at the step that failed. */
  retry?: boolean;
  signal?: AbortSignal;
  onEvent?: (event: RunEvent) => void;
}

export type RunEvent =
  | { type: "step_started" | "step_ended"; step: Step; run: Run }
  | { type: "phase" | "log"; text: string; run: Run };

export interface Engine {
  journal: Journal;
  /**
   * Resolves once the run is `done`, `failed` or `waiting`. Rejects, leaving it to be resumed, when
   * `signal` aborts, the side postpones an error, or the journal cannot be written. Refuses an
   * unknown loop, wrong parameters, and a run that is being driven already.
   */
  run(request: RunRequest): Promise<Run>;
  /** Records the owner's answer to the stop with this digest. */
  answer(id: string, digest: string, answer: Answer): Stop;
  /** Interrupts the runs in flight, and waits for them. */
  close(): Promise<void>;
}

export declare function createEngine(options: EngineOptions): Engine;
