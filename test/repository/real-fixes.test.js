import { execFileSync, spawnSync } from "node:child_process";
import t from "tap";
import { bundleOf, MODULES_DIR, REAL_FIXES } from "../../dist/scripts/bench/real-fixes.js";
import { cleanEnv } from "../support/cli.js";
import { needsPublicData, tempDir } from "../support/files.js";
import { git } from "../support/git.js";
import { startServer } from "../support/server.js";
import { initRepository } from "./support.js";

/** To be quick, humanize runs only the file that its fix changes. The benchmark runs them all. */
const ONLY = { humanize: ["tests/test_filesize.py"] };

for (const { name, fix, setup, direct } of REAL_FIXES) {
  await t.test(
    `${name}: the fix is resolved and the start is not, as in a direct run`,
    needsPublicData,
    async (t) => {
      const repo = tempDir(t);
      git(repo, "clone", "-q", bundleOf(name), ".");
      git(repo, "checkout", "-q", fix);
      const settings = { fix, setup, ...(ONLY[name] && { test_files: ONLY[name] }) };
      const project = await initRepository(t, repo, settings, { "runtime.mounts": [MODULES_DIR] });
      const { worker } = await startServer(t, { project });

      const options = { cwd: repo, env: cleanEnv(t, { NO_COLOR: "1" }), encoding: "utf8" };
      function directCounts() {
        const { stdout } = spawnSync("sh", ["-c", [direct, ...(ONLY[name] ?? [])].join(" ")], options);
        const last = (pattern) => Number([...stdout.matchAll(pattern)].at(-1)?.[1] ?? 0);
        const [passed, failed] = [last(/(\d+) pass(ed|ing)/g), last(/(\d+) fail(ed|ing)/g)];
        return { passed, failed, total: passed + failed };
      }
      execFileSync("sh", ["-c", setup], options);

      const fixed = await worker.submit(execFileSync("git", ["diff", `${fix}^`, fix], { cwd: repo }));
      t.same([fixed.resolved, fixed.tests], [true, directCounts()]);
      git(repo, "checkout", `${fix}^`, "--", ".", ":!test", ":!tests");
      const unfixed = await worker.submit(Buffer.from("\n"));
      t.same([unfixed.resolved, unfixed.tests], [false, directCounts()]);
      t.equal(project.isolated, fixed.tests.total);
    },
  );
}
