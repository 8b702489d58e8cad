import type { LayerTest } from "../../benchmark-store/test.js";
import { requireReferencePasses } from "../benchmark/reference.js";
import type { Snapshot } from "../benchmark/types.js";
import { createMeasurer } from "../measure/measurer.js";
import type { Project } from "./project.js";
import { projectSandbox } from "./project-sandbox.js";

/** Runs the reference on every test and public example, in this machine's sandbox. */
export async function tryReference(
  project: Project,
  snapshot: Snapshot,
  env: NodeJS.ProcessEnv,
): Promise<void> {
  async function* everyTest(): AsyncGenerator<LayerTest[]> {
    yield* snapshot.tests();
    yield project.examples.map((example, position) => ({ ...example, layer: "examples", position }));
  }
  const sandbox = projectSandbox(project, env);
  const measurer = createMeasurer({ sandbox, project });
  try {
    await sandbox.check();
    await requireReferencePasses({ project, measurer }, everyTest());
  } finally {
    await measurer.close();
    await sandbox.close();
  }
}
