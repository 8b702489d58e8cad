import { join } from "node:path";
import { type Checkout, withoutGitLocation } from "../../server/support/git.js";
import type { ProcessOptions } from "../../server/support/process.js";
import type { WorkTree } from "../../server/support/work-tree.js";
import { artifactsOf } from "./results.js";
import type { Scope } from "./scope.js";
import type { Settings } from "./settings.js";

/** What a run is started with, and keeps through a resume. */
export type Terms = {
  /** The commit that HEAD was at. */
  start: string;
  settings: Settings;
  /** With `auto` resolved. */
  checks: string[];
};

/** What the roles of one run share. */
export interface Job extends Terms {
  checkout: Checkout;
  tree: WorkTree;
  scope: Scope;
  env: NodeJS.ProcessEnv;
}

export const artifactsDir = ({ checkout }: Job, attempt: number): string =>
  join(checkout.dir, artifactsOf(attempt));

/** Where every one of the owner's commands runs. */
export const inTree = (job: Job, attempt: number): ProcessOptions => ({
  cwd: job.tree.dir,
  env: { ...withoutGitLocation(job.env), HOLDOUT_ATTEMPT: String(attempt) },
});
