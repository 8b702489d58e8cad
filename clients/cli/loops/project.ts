/** How the `loop` and `run` commands reach the project in the current folder. */
import { existsSync } from "node:fs";
import type { Operation } from "../../../server/api/operation.js";
import type { Engine } from "../../../server/loops/engine.js";
import { type Journal, readJournal } from "../../../server/loops/journal.js";
import type { Side } from "../../../server/loops/side.js";
import { type Layout, layoutOf } from "../../../server/project/layout.js";
import { Refusal } from "../../../server/support/refusal.js";
import { isWorkerProject } from "../../worker/layout.js";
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
  if (existsSync(project.databaseFile)) return (await import("../owner.js")).withOwner(project.dir, use);

  const { invoke } = await import("../../../server/api/operation.js");
  const { loopOperations } = await import("../../../server/loops/operations.js");
  const engine = await openLocalEngine(project);
  const named = (name: string) =>
    loopOperations.find((each) => each.name === name) as Operation<{ engine: Engine }>;
  try {
    return await use({ call: (name, input) => invoke(named(name), { engine }, input) as never });
  } finally {
    await engine.close();
  }
}

async function openLocalEngine(project: Layout): Promise<Engine> {
  if (isWorkerProject(project.dir))
    return (await import("../../worker/engine.js")).openWorkerEngine(project.dir, process.env);

  const { createEngine } = await import("../../../server/loops/engine.js");
  const { libraryDirOf } = await import("../../../server/loops/library.js");
  if (!existsSync(libraryDirOf(project.dir))) {
    throw new Refusal(
      "not_found",
      `${project.dir} has no .claude folder, and so no loops.`,
      "Run this in a project's folder.",
    );
  }
  const { withAuthoring } = await import("../../../server/authoring/side.js");
  const { withOptimizer } = await import("../../../server/optimizer/optimizer.js");
  const { readBaseline } = await import("../../../server/loops/seed.js");
  // A validator that is still being set up has its tests in this folder.
  const side: Side =
    readBaseline(project.dir)?.side === "validator"
      ? { name: "validator", builtIns: {} }
      : { name: "worker", builtIns: {}, prepare: () => ({ cwd: project.dir }) };
  const libraryDir = libraryDirOf(project.dir);
  const authoring = withAuthoring(side, { dir: project.dir, env: process.env, hasResult: () => false });
  const optimizerHost = { engine: () => engine, libraryDir, adoptsAlone: () => side.name === "worker" };
  const engine: Engine = createEngine({
    stateDir: project.stateDir,
    libraryDir,
    side: withOptimizer(authoring, optimizerHost),
    env: process.env,
  });
  return engine;
}
