import { realpathSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { runJavaScriptSuite } from "#server/measure/suites/javascript/run.js";
import { createSandbox } from "#server/sandbox/sandbox.js";
import { packagePath } from "#server/support/package.js";
import { Sheet } from "#server/task/sheet.js";
import { cleanEnv } from "./cli.js";
import { writeFiles } from "./files.js";

const COMMANDS = { vitest: ["vitest", "run"], node: ["node", "--test"] };

/** Runs suites with the test runners that this project has installed. */
export function startSuites(t) {
  const nodeModules = realpathSync(packagePath("node_modules"));
  const runtime = { mounts: [nodeModules], path: [join(nodeModules, ".bin")] };
  const sandbox = createSandbox({ env: cleanEnv(t), runtime });
  t.teardown(() => sandbox.close());

  async function treeOf(files) {
    const scratch = await sandbox.scratch();
    writeFiles(scratch.path, { "package.json": "{}", ...files });
    await scratch.share();
    symlinkSync(nodeModules, join(scratch.path, "node_modules"));
    return scratch.path;
  }

  /** `suite` and `code` are files by path. With `start`, the run is isolated, and the suite's tree holds that code. */
  return async (framework, { suite, code, start, reference, only, limits }) => {
    const report = await runJavaScriptSuite({
      sandbox,
      limits: Sheet.parse({ benchmark: { tests: "none" }, limits: { startup_seconds: 60, ...limits } })
        .limits,
      framework,
      command: COMMANDS[framework] ?? [framework],
      directory: ".",
      mounts: [],
      env: {},
      files: Object.keys(suite).filter((path) => path.includes(".test.")),
      only: only && new Set(only),
      tree: await treeOf({ ...(start ?? code), ...suite }),
      isolated: start && {
        codeTree: await treeOf(code),
        editable: Object.keys({ ...start, ...code }),
        recordings: reference && new Map(reference.results.map(({ id, recording }) => [id, recording])),
      },
    });
    const named = report.results.map((result) => [result.id.split("::")[1], result]);
    return {
      ...report,
      byName: Object.fromEntries(named),
      statuses: Object.fromEntries(named.map(([name, { status }]) => [name, status])),
      passed: named.filter(([, { status }]) => status === "passed").map(([name]) => name),
    };
  };
}
