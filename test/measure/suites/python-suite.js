import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { runPythonSuite } from "#server/measure/suites/python/run.js";
import { Sheet } from "#server/task/sheet.js";

const { limits } = Sheet.parse({ benchmark: { tests: "tests.jsonl" } });

async function treeOf(sandbox, files) {
  const tree = await sandbox.scratch();
  for (const [file, text] of Object.entries(files)) {
    mkdirSync(dirname(join(tree.path, file)), { recursive: true });
    writeFileSync(join(tree.path, file), text);
  }
  await tree.share();
  return tree.path;
}

/** Runs `tests` on `code`, both as texts by path. The suite's tree holds `start`, as it does in a real task. */
export async function runSuite(sandbox, options) {
  const { tests, code, start = code, direct, recordings, only, framework = "pytest", seconds = 30 } = options;
  const editable = Object.keys({ ...start, ...code });
  const { results, log } = await runPythonSuite({
    sandbox,
    limits: { ...limits, test_seconds: seconds, startup_seconds: 60 },
    framework,
    command: ["python3", "-m", framework],
    directory: ".",
    mounts: [],
    env: { PYTHONPATH: "/repo/src", PYTEST_DISABLE_PLUGIN_AUTOLOAD: "1" },
    files: Object.keys(tests).filter((file) => file.includes("/test_")),
    only,
    tree: await treeOf(sandbox, { ...(direct ? code : start), ...tests }),
    isolated: direct ? undefined : { codeTree: await treeOf(sandbox, code), editable, recordings },
  });
  const name = ({ id }) => id.slice(id.indexOf("::") + 2);
  return {
    log,
    results: Object.fromEntries(results.map((result) => [name(result), result])),
    statuses: Object.fromEntries(results.map((result) => [name(result), result.status])),
    passed: results.filter(({ status }) => status === "passed").map(name),
    problems: results
      .filter(({ status }) => status !== "passed")
      .map(({ id, message }) => `${id}: ${message}`),
    recordings: new Map(results.map(({ id, recording }) => [id, recording])),
  };
}
