/** In a repository task, what a reviewer is shown of a deliverable: how it differs from the start. */
import { sandboxLimits } from "../measure/batch/batch.js";
import type { RepositoryTask } from "../measure/repository/repository.js";
import { isRefusal } from "../support/refusal.js";
import type { Review } from "./review.js";

const MAX_DIFF_BYTES = 60_000;
const MAX_PATHS = 200;
const DIFF_SECONDS = 60;

export async function describeChange(
  { workbench, sandbox, project, signal }: Review,
  repository: RepositoryTask,
): Promise<{ applies: boolean } & Record<string, unknown>> {
  const changes = await workbench.changes().catch((error: unknown) => {
    if (!isRefusal(error, "invalid")) throw error;
  });
  if (!changes) return { applies: false };

  const { stdout, exitCode } = await sandbox.run({
    command: `git diff --no-index --no-prefix a b | head -c ${MAX_DIFF_BYTES + 1}`,
    cwd: "/change",
    mounts: [
      { source: (await repository.setting()).start.dir, target: "/change/a" },
      { source: await workbench.files(), target: "/change/b" },
    ],
    limits: sandboxLimits(project.sheet.limits, DIFF_SECONDS),
    signal,
  });
  const { taken, setAside } = changes;
  return {
    applies: true,
    changed_files: taken.slice(0, MAX_PATHS),
    set_aside: setAside.slice(0, MAX_PATHS),
    diff: stdout.toString("utf8", 0, MAX_DIFF_BYTES),
    is_whole: exitCode === 0 && stdout.length <= MAX_DIFF_BYTES && taken.length <= MAX_PATHS,
  };
}
