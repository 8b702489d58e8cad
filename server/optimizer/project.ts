import { z } from "zod";
import type { Engine, Run, Step } from "../loops/index.js";
import type { RoleChange } from "./edit.js";

export const RoleFault = z.object({
  role: z.string(),
  step: z.string(),
  kind: z.string(),
  detail: z.string(),
});
export type RoleFault = z.infer<typeof RoleFault>;

/** How a validator or a worker plugs into the optimizer. */
export interface OptimizerHooks {
  /** Further faults, which the validator's or worker's own checks found during the run or later. */
  faults?(steps: Step[], run: Run): RoleFault[] | Promise<RoleFault[]>;
  /** Why a role's new text must not be used, if so. `before` is the text that it replaces. */
  objection?(after: string, before: string): string | null | Promise<string | null>;
  /** Whether a winner may be installed without the owner's word. */
  adoptsAlone(change: RoleChange): boolean | Promise<boolean>;
  /** Called once the file is written, and again after a crash. */
  commit?(change: RoleChange, message: string): Promise<void>;
}

export interface OptimizerProject extends OptimizerHooks {
  engine(): Engine;
  libraryDir: string;
}
