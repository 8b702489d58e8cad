/** What is put beside a harness so that the common test runners report truly. Other programs ignore it. */
import { copyFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { listFiles, readInside } from "../../../deliverable/files.js";
import type { Mount } from "../../../sandbox/types.js";
import type { HarnessContext } from "../link.js";

export const SESSION_DIR = "/run/holdout/session";
export const RESULTS_DIR = "/run/holdout/results";

/** The property in which jest writes a test's own status, since jest-junit drops `todo`. */
export const STATUS_PROPERTY = "holdout.status";
export const BARRED_MESSAGE = "Holdout: this test hung or ended its process in an earlier run.";

/** A watched process keeps the name of its current test in a file that starts with this. */
const RUNNING = "running-";
const MAX_RUNNING_FILES = 1000;
const MAX_NAME_BYTES = 4096;

/** `watch.json`, which the watchers read. */
export interface WatchFile {
  seconds: number;
  barred: string[];
  message: string;
  /** A process adds its id to this path. */
  running: string;
}

export interface Aided {
  argv: readonly string[];
  env: Record<string, string>;
  mounts: Mount[];
}

const NODES_REPORTER = /(?<=--test-reporter[= ]["']?)junit\b(?![./-])/g;

/** `faulthandler` times it from a thread of C, which no loop in Python or in an extension can hold up. */
const PYTEST_WATCHER = `import faulthandler, json, os, pathlib, pytest
WATCH = json.loads(pathlib.Path("${SESSION_DIR}/watch.json").read_text())

@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    if item.nodeid in WATCH["barred"]:
        pytest.fail(WATCH["message"], pytrace=False)

@pytest.hookimpl(hookwrapper=True, trylast=True)
def pytest_runtest_protocol(item):
    running = pathlib.Path(WATCH["running"] + str(os.getpid()))
    running.write_text(item.nodeid, encoding="utf-8")
    faulthandler.dump_traceback_later(WATCH["seconds"], exit=True, file=2)
    yield
    faulthandler.cancel_dump_traceback_later()
    running.unlink()
`;

/** Writes the aids into `given`, which the sandbox sees as `SESSION_DIR`. */
export async function addAids(
  given: string,
  { argv, runner, watch }: HarnessContext & { argv: readonly string[] },
): Promise<Aided> {
  const copy = (name: string) =>
    copyFile(join(import.meta.dirname, `${name}.js`), join(given, `${name}.mjs`));
  const reporter = `${SESSION_DIR}/node-reporter.mjs`;
  await copy("node-reporter");
  await writeFile(
    join(given, "jest.cjs"),
    `module.exports = (test) => ({ "${STATUS_PROPERTY}": test.status });`,
  );
  const aided: Aided = {
    argv: argv.map((word, at) =>
      word === "junit" && argv[at - 1] === "--test-reporter"
        ? reporter
        : word.replace(NODES_REPORTER, reporter),
    ),
    env: {
      JEST_JUNIT_ADD_FILE_ATTRIBUTE: "true",
      JEST_JUNIT_TEST_CASE_PROPERTIES_DIR: SESSION_DIR,
      JEST_JUNIT_TEST_CASE_PROPERTIES_JSON_FILE: "jest.cjs",
    },
    mounts: [],
  };
  if (!watch || !runner.shared) return aided;

  const file: WatchFile = { ...watch, message: BARRED_MESSAGE, running: `${RESULTS_DIR}/${RUNNING}` };
  await writeFile(join(given, "watch.json"), JSON.stringify(file));
  await writeFile(join(given, "conftest.py"), PYTEST_WATCHER);
  await copy("node-watcher");
  return {
    argv: aided.argv,
    env: {
      ...aided.env,
      // A plugin would need PYTHONPATH, which these commands set for themselves.
      PYTEST_ADDOPTS: "--confcutdir=/",
      NODE_OPTIONS: `--import=${SESSION_DIR}/node-watcher.mjs`,
    },
    mounts: [{ source: join(given, "conftest.py"), target: "/conftest.py" }],
  };
}

/** The tests that watched processes began and never finished. */
export async function unfinishedTests(results: string): Promise<string[]> {
  const tests: string[] = [];
  let filesLeft = MAX_RUNNING_FILES;
  for await (const { path, kind } of listFiles(results)) {
    if (kind !== "file" || !path.startsWith(RUNNING)) continue;
    if (filesLeft-- === 0) break;
    const read = await readInside(results, path, { length: MAX_NAME_BYTES }).catch(() => undefined);
    if (read?.size) tests.push(read.bytes.toString());
  }
  return tests;
}
