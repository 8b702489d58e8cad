import { faultAsRefusal } from "../measure/fault.js";
import { createMeasurer, type Measurer, type MeasurerOptions } from "../measure/measurer.js";
import { projectSandbox } from "../relay/project-sandbox.js";
import type { Sandbox } from "../sandbox/types.js";
import type { Project } from "../task/project.js";

/**
 * Gives `use` a sandbox and a measurer that no server shares. If the owner's grader or harness fails,
 * that is a refusal with this `hint`.
 */
export async function withOwnMeasurer<Result>(
  project: MeasurerOptions["project"] & Pick<Project, "dir" | "hiddenPaths">,
  { env, hint }: { env: NodeJS.ProcessEnv; hint: string },
  use: (measurer: Measurer, sandbox: Sandbox) => Promise<Result>,
): Promise<Result> {
  const sandbox = projectSandbox(project, env);
  const measurer = createMeasurer({ sandbox, project });
  try {
    await sandbox.check();
    return await use(measurer, sandbox);
  } catch (error) {
    throw faultAsRefusal(error, hint);
  } finally {
    await measurer.close();
    await sandbox.close();
  }
}
