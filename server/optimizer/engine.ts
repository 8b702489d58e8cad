/**
 * Wires a project's engine: its own roles, the authoring roles and the optimizer.
 *
 * The optimizer is the loop `trajectory-optimizer`. A model reads the journal and proposes one edit. Code finds
 * the problems, bounds the edit, runs its trials and adopts it. The script decides only the order of these steps.
 */
import { z } from "zod";
import type { AuthoringProject } from "../authoring/project.js";
import { authoringBrief, authoringRoles } from "../authoring/roles.js";
import {
  type BuiltIn,
  builtIn,
  type Engine,
  type EngineOptions,
  libraryDirOf,
  type Run,
  type StepContext,
  type Workplace,
} from "../loops/index.js";
import { createEngine } from "../loops/runtime.js";
import { HOUR_MS } from "../support/clock.js";
import { adopt, proposalApprover } from "./adopt.js";
import { followsInstructions } from "./faults.js";
import { findProblems, OPTIMIZER_LOOP } from "./problems.js";
import type { OptimizerHooks, OptimizerProject } from "./project.js";
import { testEdit } from "./trial.js";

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

/** A worker's next round waits for the optimizer, so an outage must not hold it for good. Branches have their runs' time. */
const PROPOSAL_MS = HOUR_MS;

const optimizerRoles = (project: OptimizerProject): Record<string, BuiltIn> => ({
  "problem-finder": builtIn({
    input: z.object({ case: z.coerce.string().optional() }),
    effects: false,
    run: async (input, { run }) => ({ problems: await findProblems(project, run.params, input.case) }),
  }),
  "proposal-tester": { input: z.unknown(), effects: false, run: (_input, step) => testEdit(project, step) },
  "proposal-adopter": { input: z.unknown(), effects: true, run: (_input, step) => adopt(project, step) },
  "proposal-approver": proposalApprover(project),
});

/** Its tools read hidden tests, so a review's script must not get them by calling this role. */
const optimizerBrief = async (
  project: OptimizerProject,
  { role, run }: StepContext,
): Promise<Workplace | undefined> =>
  role === OPTIMIZER_LOOP && run.loop === OPTIMIZER_LOOP
    ? (await import("./brief.js")).briefFor(project, run)
    : undefined;

interface OptimizeOptions {
  /** For the model and the trials together. With null, problems are only named, and with 0 not even that. */
  maxCostUsd: number | null;
  /** Told of each recurring problem that this run showed, if `maxCostUsd` is null. */
  onProblem: (problem: { role: string; kind: string; runs: string[] }, advice: string) => void;
  signal: AbortSignal;
  /** Told of each run of the optimizer that has ended. */
  onEnd: (run: Run) => void;
  onError: (error: unknown) => void;
}

/**
 * Follows a review or a round. It finishes what an interruption left, and starts a run only if there
 * is a problem to look at. It throws only when `signal` aborts.
 */
async function optimizeAfter(
  project: OptimizerProject,
  runId: string,
  options: OptimizeOptions,
): Promise<void> {
  const { maxCostUsd, signal, onProblem, onEnd, onError } = options;
  const engine = project.engine();
  const { journal } = engine;
  const loop = OPTIMIZER_LOOP;
  if ((maxCostUsd !== null && maxCostUsd <= 0) || !journal.steps(runId).some(followsInstructions)) return;

  async function reporting(work: () => Promise<Run | undefined>): Promise<void> {
    try {
      const run = await work();
      if (run) onEnd(run);
    } catch (error) {
      signal.throwIfAborted();
      onError(error);
    }
  }

  const [interrupted] = journal.list({ loop, origin: "live", status: "running", limit: 1 }).items;
  if (interrupted && maxCostUsd) await reporting(() => engine.run({ id: interrupted.id, loop, signal }));
  await reporting(async () => {
    const library = engine.library();
    if (!library.names("loop").includes(loop)) return undefined;
    const params = library.params(loop, maxCostUsd ? { max_cost_usd: maxCostUsd } : {});
    const problems = await findProblems(project, params);
    if (maxCostUsd && problems.length > 0)
      return engine.run({ loop, params, signal, timeoutMs: PROPOSAL_MS });
    for (const { role, kind, sightings } of problems) {
      const runs = sightings.map(({ run }) => run);
      const advice = `The role ${role} has made the fault "${kind}" in ${runs.length} recent runs. To have an edit of it proposed and tested, which costs money, set optimizer_usd or run \`holdout loop run ${loop}\`.`;
      if (runs.includes(runId)) onProblem({ role, kind, runs }, advice);
    }
    return undefined;
  });
}
