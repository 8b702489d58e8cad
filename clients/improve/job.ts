import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Workplace } from "../../server/loops/index.js";
import type { Checkout } from "../../server/support/git.js";
import type { Confinement } from "../workspace/confinement.js";
import { objectsDir, type WorkTree } from "../workspace/work-tree.js";
import { artifactsOf } from "./results.js";
import type { Scope } from "./scope.js";
import type { Settings } from "./settings.js";

/** What a run is started with, and keeps through a resume. */
export type ImproveArgs = {
  /** The commit that HEAD was at. */
  start: string;
  settings: Settings;
  /** With `auto` resolved. */
  checks: string[];
};

/** The owner's `sh` lines that stand in for Claude Code. */
export interface AgentCommands {
  agent?: string;
  judge?: string;
}

/** What the roles of one run share. */
export interface ImproveJob extends ImproveArgs, AgentCommands {
  checkout: Checkout;
  tree: WorkTree;
  scope: Scope;
  /** The owner has made the metric's own script editable, so what it prints may change shape. */
  editsMetric: boolean;
  env: NodeJS.ProcessEnv;
  confinement: Confinement;
  /** The owner's commands run what the agent wrote, so they are confined if it is. */
  confinesCommands: boolean;
}

export const artifactsDir = ({ checkout }: ImproveJob, attempt: number): string =>
  join(checkout.dir, artifactsOf(attempt));

export const scratchDirOf = ({ tree }: ImproveJob, name: string): string => join(`${tree.dir}.scratch`, name);

export const linkedModulesDir = ({ tree }: ImproveJob): string => join(dirname(tree.dir), "node_modules");

/** The work tree, with what git and Node need of the owner's repository and nothing else of it. */
export async function inSandbox(job: ImproveJob, scratchDir: string): Promise<Workplace> {
  const { confinement, checkout, tree } = job;
  return confinement.workplace({
    scratchDir,
    mounts: [await objectsDir(checkout), join(checkout.dir, "node_modules"), linkedModulesDir(job)].filter(
      existsSync,
    ),
    workTree: { dir: tree.dir, writable: true, readOnly: [] },
  });
}
