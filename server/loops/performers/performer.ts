import type { Allowance } from "../engine/allowance.js";
import type { Workplace } from "../hooks.js";
import type { Step } from "../records.js";
import type { Role } from "../role.js";

/** One call of a role that a process performs. */
export interface RoleCall {
  role: Role;
  input: unknown;
  /** What its answer must fit. */
  schema: object;
  workplace: Workplace;
  /** Whether the role may have Claude Code's own tools. */
  hostTools: boolean;
  signal: AbortSignal;
}

/** A call as a step of a run. */
export interface Assignment extends RoleCall {
  task: string;
  /** What is left of the run's time and money, as of the last `record`. */
  allowance: Allowance;
  /** The step so far: after a restart it has a session, attempts and usage. */
  step: () => Step;
  record: (changes: Partial<Step>, transcript?: string) => void;
  /** Adds to the transcript while the role still works, so that the owner can follow it. */
  addTranscript: (lines: string) => void;
}

export interface Performer {
  /** Gives the role's output, or throws a `RunError`. */
  perform(assignment: Assignment): Promise<unknown>;
  close(): Promise<void>;
}
