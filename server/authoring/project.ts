/** What the authoring roles know of the project that they work in. */
import type { z } from "zod";
import type { Leak } from "../benchmark/leaks/scan.js";
import { type Fields, RunError, type StepContext } from "../loops/index.js";
import type { Toolbox } from "../protocol/operation.js";

export interface AuthoringProject {
  dir: string;
  env: NodeJS.ProcessEnv;
  /** A worker's sheet, which is not a validator's. */
  sheet?: z.ZodType<{ loop: string; params: Fields }>;
  /** Secrets that are in neither `.holdout/secrets.env` nor a variable named like a key. */
  keys?: () => (string | undefined)[];
  /** Whether a submission of this project has been judged. */
  hasResult(): boolean;
  /** A validator's, once they are frozen. */
  hiddenTests?: {
    /** The lines of `text` that quote one, unless it is in the task, the examples or `publicTexts`. */
    scan(text: string, publicTexts: string[]): Promise<Leak[]>;
    search: Toolbox;
  };
}

/** The last output of any of these roles, from the journal, which a script cannot forge. */
export function lastOutput({ steps }: StepContext, ...roles: string[]): unknown {
  const step = steps().findLast(({ role }) => roles.includes(role));
  if (step) return step.output;
  throw new RunError("script_error", `The script must call ${roles.join(" or ")} first.`);
}
