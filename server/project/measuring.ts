import { createMeasurer, type Measurer } from "../measure/measurer.js";
import { createSandbox } from "../sandbox/sandbox.js";
import type { Project } from "./project.js";

/** A measurer on this machine, for a command that runs without the service. */
export async function withMeasurer<Result>(
  project: Project,
  env: NodeJS.ProcessEnv,
  use: (measurer: Measurer) => Promise<Result>,
): Promise<Result> {
  const sandbox = createSandbox({ runtime: project.sheet.runtime, hiddenPaths: project.hiddenPaths, env });
  const measurer = createMeasurer({ sandbox, project });
  try {
    await sandbox.check();
    return await use(measurer);
  } finally {
    await measurer.close();
    await sandbox.close();
  }
}
