/** The one place where a project's engine is wired: its own roles, the authoring roles and the optimizer. */
import type { AuthoringProject } from "../authoring/project.js";
import { authoringBrief, authoringRoles } from "../authoring/roles.js";
import { type Engine, type EngineOptions, libraryDirOf } from "../loops/index.js";
import { createEngine } from "../loops/runtime.js";
import { type OptimizeOptions, optimizeAfter, optimizerBrief, optimizerRoles } from "./optimizer.js";
import type { OptimizerHooks } from "./project.js";

interface ProjectEngineOptions extends EngineOptions {
  authoring: Omit<AuthoringProject, "dir" | "env">;
  optimizer: OptimizerHooks;
}

export interface ProjectEngine extends Engine {
  optimizeAfter(runId: string, options: OptimizeOptions): Promise<void>;
}

export function createProjectEngine(options: ProjectEngineOptions): ProjectEngine {
  const { dir, env, hooks } = options;
  const authoring = { ...options.authoring, dir, env };
  const optimizer = { ...options.optimizer, libraryDir: libraryDirOf(dir), engine: () => engine };
  const engine: Engine = createEngine({
    ...options,
    hooks: {
      ...hooks,
      builtIns: { ...hooks.builtIns, ...authoringRoles(authoring), ...optimizerRoles(optimizer) },
      async prepare(call) {
        const brief = authoringBrief(authoring, call) ?? (await optimizerBrief(optimizer, call));
        return { ...(await hooks.prepare?.(call)), ...brief };
      },
    },
  });
  return { ...engine, optimizeAfter: (runId, limits) => optimizeAfter(optimizer, runId, limits) };
}
