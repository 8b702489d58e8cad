/** The `setup` that `init` finds, run by the real pip and npm. Their only registry is a stand-in on loopback. */
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import t from "tap";
import { stringify } from "yaml";
import { readSheet } from "#server/task/sheet-file.js";
import { cli } from "../support/cli.js";
import { tempDir } from "../support/files.js";
import { startServer } from "../support/server.js";
import { startStandIn } from "../support/stand-in.js";
import { checkoutOf, diffOf, PYTHON, repoWith } from "./support.js";

t.setTimeout(300_000);

const UNFIXED = { resolved: false, must_fix: { passed: 0, total: 1 } };
const FIXED = { resolved: true, must_fix: { passed: 1, total: 1 } };

async function initAndServe(t, files, registry, sheet) {
  const env = { PIP_NO_INDEX: "1", PIP_INDEX_URL: registry.url, npm_config_registry: registry.url };
  const dir = tempDir(t, sheet && { "holdout.yaml": stringify(sheet) });
  const init = await cli(t, ["init", dir, "--repo", repoWith(t, files), "--fix", "HEAD", "--json"], { env });
  t.equal(init.exitCode, 0, "init succeeds", { stderr: init.stderr });
  const server = await startServer(t, { project: { dir, ...init.json() }, env });
  return {
    ...server.project,
    setup: readSheet(join(dir, "holdout.yaml")).benchmark.repository.setup,
    submit: async (changes) => server.submit(diffOf(await checkoutOf(t, server, changes))),
  };
}

await t.test("a package under src/ is installed as editable, and no index is asked", async (t) => {
  const source = "src/stats/__init__.py";
  const start = {
    ...PYTHON.start,
    ".gitignore": "*.egg-info\n",
    "pyproject.toml": '[project]\nname = "stats"\nversion = "1.2.3"\n',
    "tests/test_installed.py": `import subprocess, sys


def test_installed():
    code = "import stats, importlib.metadata as m; print(m.version('stats'), stats.__file__)"
    printed = subprocess.check_output([sys.executable, "-I", "-c", code], text=True)
    assert printed.startswith("1.2.3 ") and printed.endswith("/${source}\\n")
`,
  };
  const index = await startStandIn(t, () => ({ status: 404 }));
  // pip reads this variable backwards: "0" has it build with the machine's own setuptools.
  const sheet = { runtime: { env: { PIP_NO_BUILD_ISOLATION: "0" } } };
  const task = await initAndServe(t, { start, fix: PYTHON.fix }, index, sheet);

  t.match(task.setup, "pip install -e .");
  t.same(task.warnings, []);
  t.has(task, { must_fix: 1, must_keep: 3 });
  const kept = { must_keep: { passed: 3, total: 3 } };
  t.has(await task.submit({ [source]: PYTHON.fix[source] }), { ...FIXED, ...kept });
  t.has(await task.submit({ [source]: `${start[source]}# Unchanged.\n` }), { ...UNFIXED, ...kept });
  t.same(index.requests, []);
});

await t.test("an offline install that lacks its build tools warns, and asks no index for them", async (t) => {
  const start = { ...PYTHON.start, "pyproject.toml": '[project]\nname = "stats"\nversion = "1.2.3"\n' };
  const index = await startStandIn(t, () => ({ status: 404 }));
  const task = await initAndServe(t, { start, fix: PYTHON.fix }, index);
  t.match(task, { must_fix: 1, must_keep: 2, warnings: [/could not be installed/] });
  t.same(index.requests, []);
});

await t.test("an npm package is fetched at init, and never for a submission", async (t) => {
  const manifest = { name: "larger", version: "1.0.0" };
  const cwd = tempDir(t, {
    "package/package.json": JSON.stringify(manifest),
    "package/index.js": "module.exports = (a, b) => (a > b ? a : b);\n",
  });
  const tarball = "/larger/-/larger-1.0.0.tgz";
  const registry = await startStandIn(t, ({ url }) => {
    if (url === tarball) return { body: execFileSync("tar", ["-cz", "package"], { cwd }) };
    if (url !== "/larger") return { status: 404 };
    const versions = { "1.0.0": { ...manifest, dist: { tarball: registry.url + tarball } } };
    return { body: JSON.stringify({ name: "larger", versions }) };
  });

  const wrong = `const larger = require("larger");\nexports.clamp = (value, low, high) => -larger(-value, -high);\n`;
  const right = wrong.replace("-larger(-value, -high)", "larger(low, -larger(-value, -high))");
  const tests = `const assert = require("node:assert");
const { test } = require("node:test");
const { clamp } = require("../src/clamp.js");

test("lowers", () => assert.equal(clamp(9, 1, 5), 5));
`;
  const files = {
    start: {
      "package.json": JSON.stringify({ scripts: { test: "node --test" }, dependencies: { larger: "1.0.0" } }),
      "src/clamp.js": wrong,
      "test/clamp.test.js": tests,
    },
    fix: {
      "src/clamp.js": right,
      "test/clamp.test.js": `${tests}test("raises", () => assert.equal(clamp(0, 1, 5), 1));\n`,
    },
  };
  const task = await initAndServe(t, files, registry);
  t.match(task.setup, /^npm install/);
  t.same(task.warnings, []);
  t.same(
    registry.requests.splice(0).map(({ url }) => url),
    ["/larger", tarball],
  );

  const kept = { must_keep: { passed: 1, total: 1 } };
  t.has(await task.submit({ "src/clamp.js": right }), { ...FIXED, ...kept });
  t.has(await task.submit({ "src/clamp.js": `${wrong}// Unchanged.\n` }), { ...UNFIXED, ...kept });
  t.same(registry.requests, []);
});
