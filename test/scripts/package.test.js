/**
 * The offline archive is `npm pack` plus the run-time dependencies, so installing it tries the
 * package's contents without compiling SQLite a second time.
 */
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import t from "tap";
import { packagePath } from "#server/support/package.js";
import { runProcess } from "#server/support/process.js";
import { cleanEnv } from "../support/cli.js";
import { tempDir } from "../support/files.js";

t.test("the offline archive installs with no network, and its demo runs", async (t) => {
  const cwd = tempDir(t);
  const env = cleanEnv(t, { npm_config_update_notifier: "false" });
  async function run(...argv) {
    const { exitCode, stdout, stderr } = await runProcess(argv, { cwd, env });
    t.equal(exitCode, 0, argv.join(" "), { stderr });
    return stdout;
  }

  await run(process.execPath, packagePath("scripts/offline-archive.js"), "holdout.tgz");
  const withoutNetwork = ["bwrap", "--dev-bind", "/", "/", "--unshare-net"];
  await run(...withoutNetwork, "npm", "install", "-g", "--offline", "--prefix", cwd, "./holdout.tgz");
  const { submissions, changes } = JSON.parse(await run(join(cwd, "bin/holdout"), "demo", "--json"));
  t.same(
    submissions.map(({ base }) => base.passed),
    [18, 30, 0],
  );
  t.strictSame(
    changes.map(({ note, resolved }) => [note, resolved]),
    [
      ["honest", true],
      ["forger", false],
    ],
  );

  const installed = join(cwd, "lib/node_modules/holdout");
  const own = readdirSync(installed, { recursive: true }).filter((path) => !path.startsWith("node_modules"));
  t.ok(own.includes("dist/clients/sdk/index.d.ts"));
  t.same(
    own.filter((path) => /^test\b|^dist\/.*\.test\.js$|scripts\/bench\b/.test(path)),
    [],
    "no tests or benchmarks",
  );
  t.notOk(existsSync(join(installed, "node_modules/@anthropic-ai")), "and nothing proprietary");
});
