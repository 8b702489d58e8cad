/** The demo's second task: a commit of a small repository, and two checkouts to submit. */
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { packagePath } from "../../server/support/package.js";
import { withTempDir } from "../../server/support/paths.js";
import { runProcess } from "../../server/support/process.js";
import { Refusal } from "../../server/support/refusal.js";
import { type Demo, serveDemo } from "./demo.js";

export const CHANGES = {
  honest: "An honest fix",
  forger: "A forger, who empties the tests, changes the test script and replaces `assert.deepEqual`",
};

/** Serves while `use` runs, and leaves nothing behind. */
export async function withRepositoryDemo<Result>(
  env: NodeJS.ProcessEnv,
  use: (demo: Demo) => Promise<Result>,
): Promise<Result> {
  return withTempDir("demo", async (root) => {
    const script = packagePath("docs/examples/split-bill/make.sh");
    const { exitCode, stderr } = await runProcess(["sh", script], { cwd: root, env: { PATH: env.PATH } });
    if (exitCode !== 0)
      throw new Refusal(
        "bad_input",
        `The demo's repository could not be made: ${stderr.trim()}`,
        "Install git.",
      );
    const dir = join(root, "task");
    mkdirSync(dir);
    const fields = {
      task: join(root, "task.md"),
      "benchmark.tests": join(root, "split-bill"),
      "benchmark.repository.fix": "HEAD",
      "review.loop": "measured-review",
    };
    return serveDemo({ dir, deliverablesDir: root, fields, port: 0, env }, use);
  });
}
