/** What `init` froze of a repository, and its copy in scratch space, where sandboxes can reach it. */
import { readFileSync } from "node:fs";
import { join, posix } from "node:path";
import { readStart, type StartTree } from "../../deliverable/changes.js";
import { extractShared, listTree } from "../../deliverable/tree.js";
import type { Mount, Sandbox } from "../../sandbox/types.js";
import type { RepositoryFiles } from "../../task/layout.js";
import { REPO_DIR } from "../suites/types.js";

/** Where `setup` puts what does not belong in the tree, such as a virtual environment. */
export const DEPS_DIR = "/deps";

/** The stored `suite.json`. */
export interface FrozenPlan {
  /** The test files that run in one process. Fixed, in case one file's tests depend on another's. */
  groups: string[][];
  /** The start's files that the fix's suite no longer has. */
  removed: string[];
  /** The `node_modules` folders, by their path in the tree. */
  modules: string[];
  env: Record<string, string>;
}

export interface UnpackedRepository {
  plan: FrozenPlan;
  start: StartTree;
  /** The files that the suite has beyond the start's, or in place of them. */
  hidden: { dir: string; paths: string[] };
  mounts: Mount[];
  /** Removes the copies. */
  dispose: () => Promise<unknown>;
}

export const dependencyMounts = (dir: string, modules: readonly string[]): Mount[] => [
  { source: join(dir, "deps"), target: DEPS_DIR },
  ...modules.map((path) => ({ source: join(dir, "repo", path), target: posix.join(REPO_DIR, path) })),
];

export async function unpackRepository(
  sandbox: Sandbox,
  files: RepositoryFiles,
): Promise<UnpackedRepository> {
  const plan = JSON.parse(readFileSync(files.plan, "utf8")) as FrozenPlan;
  const [start, dependencies, hidden] = await Promise.all([
    extractShared(sandbox, files.start),
    extractShared(sandbox, files.dependencies),
    listTree(files.hiddenDir),
  ]);
  return {
    plan,
    start: await readStart(start.path),
    hidden: { dir: files.hiddenDir, paths: hidden },
    mounts: dependencyMounts(dependencies.path, plan.modules),
    dispose: () => Promise.all([start.remove(), dependencies.remove()]),
  };
}
