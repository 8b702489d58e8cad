/** How the `loop` and `run` commands reach the project in the current folder. */
import { existsSync } from "node:fs";
import {
  type Engine,
  type Journal,
  libraryDirOf,
  readBaseline,
  readJournal,
} from "../../../server/loops/index.js";
import type { Operation } from "../../../server/protocol/operation.js";
import { Refusal } from "../../../server/support/refusal.js";
import { type Layout, layoutOf } from "../../../server/task/layout.js";
import { isWorkerProject } from "../../worker/layout.js";
import { untilInterrupted } from "../options.js";
import type { Owner } from "../owner.js";

export async function withJournal<Result>(
  use: (journal: Journal) => Result,
  open = readJournal,
): Promise<Awaited<Result>> {
  const journal = open(layoutOf(".").stateDir);
  try {
    return await use(journal);
  } finally {
    journal.close();
  }
}

/** A validator's loops run in its server if that is up. A worker's, and a plain folder's, run here. */
export async function withLoops<Result>(use: (owner: Owner) => Promise<Result>, dir = "."): Promise<Result> {
  const project = layoutOf(dir);
  const useUntilInterrupted = (owner: Owner): Promise<Result> => use(interruptible(owner));
  if (existsSync(project.databaseFile))
    return (await import("../owner.js")).withOwner(project.dir, useUntilInterrupted);

  const { invoke } = await import("../../../server/protocol/operation.js");
  const { loopOperations } = await import("../../../server/loops/runtime.js");
  const engine = await openLocalEngine(project);
  const named = (name: string) =>
    loopOperations.find((each) => each.name === name) as Operation<{ engine: Engine }>;
  try {
    return await useUntilInterrupted({
      call: (name, input) => invoke(named(name), { engine }, input) as never,
    });
  } finally {
    await engine.close();
  }
}

/** Ctrl-C unwinds the command, so that an engine in this process stops its roles and records what they spent. */
function interruptible(owner: Owner): Owner {
  const interrupted = untilInterrupted();
  return {
    call(name, input) {
      if (!interrupted.aborted) return owner.call(name, input);
      const hint = "Resume or follow the run with `holdout loop run NAME --id ID`.";
      throw new Refusal("unreachable", "The command was interrupted, and its run has not ended.", hint);
    },
  };
}

async function openLocalEngine(project: Layout): Promise<Engine> {
  if (isWorkerProject(project.dir))
    return (await import("../../worker/engine.js")).openWorkerEngine(project.dir, process.env);

  const libraryDir = libraryDirOf(project.dir);
  if (!existsSync(libraryDir)) {
    throw new Refusal(
      "not_found",
      `${project.dir} has no .claude folder, and so no loops.`,
      "Run this in a project's folder.",
    );
  }
  const { createProjectEngine } = await import("../../../server/optimizer/engine.js");
  // A validator that is still being set up has its tests in this folder.
  const isValidator = readBaseline(libraryDir)?.side === "validator";
  return createProjectEngine({
    dir: project.dir,
    hooks: isValidator
      ? { name: "validator", builtIns: {} }
      : { name: "worker", builtIns: {}, prepare: () => ({ cwd: project.dir }) },
    authoring: { hasResult: () => false },
    optimizer: { adoptsAlone: () => !isValidator },
    env: process.env,
  });
}
