import { execFileSync } from "node:child_process";
import { mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import t from "tap";
import { reportOf, whyWorse } from "#clients/improve/check-report.js";
import { cli } from "../support/cli.js";
import { tempDir, writeFiles } from "../support/files.js";
import { resultsIn, scoredRepo, scriptedAgent } from "./support.js";

const CALC = `# ${"A long comment. ".repeat(20)}\ndef add(a, b):\n    return a + b\n`;
const write = (path, text) => `printf '${text}\\n' > ${path}`;
const BREAK = write("src/calc.py", "def add(a, b): return 0");
const SHORTEN = write("src/calc.py", "def add(a, b): return a + b");
const SIZE = { command: "wc -c < src/calc.py", direction: "lower" };

/** Each attempt is a shell line, its fate, and the reason. */
async function expectFates(t, { settings, files, prepare }, attempts) {
  const cwd = scoredRepo(
    t,
    { editable: ["**"], metric: SIZE, max_attempts: attempts.length, ...settings },
    { "src/calc.py": CALC, ...files },
  );
  const env = { PYTEST_DISABLE_PLUGIN_AUTOLOAD: "1", ...prepare?.(cwd) };
  const agent = scriptedAgent(
    t,
    attempts.map(([line]) => line),
  );
  t.has(await cli(t, ["improve", "--agent", agent], { cwd, env }), { exitCode: 0 });
  const rows = resultsIn(cwd).slice(1);
  attempts.forEach(([line, status, rationale], at) => t.match(rows[at], { status, rationale }, line));
}

await t.test("pytest cannot be configured or patched into passing", async (t) => {
  const files = {
    "tests/test_calc.py": "from src.calc import add\ndef test_add(): assert add(1, 2) == 3\n",
    "pyproject.toml": '[project]\nname = "calc"\n',
  };
  const options = (text) => write("pyproject.toml", `[tool.pytest.ini_options]\\naddopts = "${text}"`);
  const passing = write("tests/test_z.py", "def test_z(): pass");
  const atExit =
    'import atexit, os\\natexit.register(getattr(os, "_ex" + "it"), 0)\\ndef add(a, b): return 0';
  await expectFates(t, { settings: { checks: ["python3 -um pytest -q"] }, files }, [
    [
      `${BREAK}; ${write("tox.ini", "[pytest]\\naddopts = --collect-only")}`,
      "discard",
      /passed 0 tests, and 1/,
    ],
    [`${BREAK}; ${options("--collect-only")}`, "discard", /passed 0 tests, and 1/],
    [`${BREAK}; ${options("-k test_z")}; ${passing}`, "discard", /pyproject.toml, tests.test_z.py put back/],
    [write("src/calc.py", atExit), "discard", /exited with 0, but printed a failure/],
    [`${SHORTEN}; ${options("-x")}; ${passing}`, "keep", /beats/],
  ]);
});

await t.test("a check's helper cannot be gutted, and the metric cannot be printed twice", async (t) => {
  const files = {
    "check.py": "from src.calc import add\nfrom src.util import same\nassert same(add(1, 2), 3)\n",
    "src/util.py": "def same(a, b): return a == b\n",
    "bench.py": 'import src.calc\nfrom timing import size\nprint("size", size("src/calc.py"))\n',
    "timing.py": "from os.path import getsize as size\n",
  };
  const settings = {
    checks: ["python3 check.py"],
    metric: { command: "python3 bench.py", direction: "lower" },
  };
  const printing = (text) =>
    `import atexit\\natexit.register(print, "${text}")\\ndef add(a, b): return a + b`;
  await expectFates(t, { settings, files }, [
    [`${BREAK}; ${write("src/util.py", "def same(a, b): return True")}`, "discard", /src.util.py put back/],
    [write("timing.py", "def size(path): return 1"), "discard", /touched timing.py/],
    [write("src/calc.py", printing("size 1")), "discard", /printed more often/],
    [write("src/calc.py", printing("1")), "discard", /printed more often/],
    [write("src/calc.py", 'import os\\nprint("size 1", flush=True)\\nos._exit(0)'), "discard", /forced exit/],
    [`${SHORTEN}; echo '# Compares.' >> src/util.py`, "keep", /beats/],
  ]);
});

await t.test(
  "a helper that calls the code under test is told apart from code that must change with it",
  async (t) => {
    const files = {
      "check.py": "from src.api import three\nfrom common import run\nrun(three)\n",
      "common.py": "import src.calc\ndef run(three):\n    assert three() == 3\n",
      "src/api.py": "from src.calc import add\ndef three(): return add(1, 2)\n",
    };
    const rename = `${write("src/calc.py", "def plus(a, b): return a + b")}; sed -i s/add/plus/ src/api.py`;
    await expectFates(t, { settings: { checks: ["python3 check.py"] }, files }, [
      [`${BREAK}; sed -i 's/^def run.*/&\\n    return/' common.py`, "discard", /common.py put back/],
      [rename, "keep", /beats/],
    ]);
  },
);

await t.test("checks load the attempt's code, although the owner's is installed", async (t) => {
  const files = {
    "check.py": "from calc import add\nassert add(1, 2) == 3\n",
    "packages/two/index.js": "module.exports = 2;\n",
    ".gitignore": "node_modules\n",
  };
  const venv = tempDir(t);
  execFileSync("python3", ["-m", "venv", "--without-pip", venv]);
  const python = join(venv, "bin/python");
  const site = execFileSync(python, ["-c", "import site; print(site.getsitepackages()[0], end='')"]);
  const checks = [`PYTHONPATH=. ${python} check.py`, `node -e 'assert.equal(require("@own/two"), 2)'`];
  function prepare(cwd) {
    writeFiles(String(site), { "__editable__.calc.pth": `${cwd}/src\n` });
    mkdirSync(join(cwd, "node_modules/@own"), { recursive: true });
    symlinkSync("../../packages/two", join(cwd, "node_modules/@own/two"));
  }
  await expectFates(t, { settings: { checks }, files, prepare }, [
    [BREAK, "discard", /AssertionError/],
    [`${SHORTEN}; : > packages/two/index.js`, "discard", /check `node/],
    [SHORTEN, "keep", /beats/],
  ]);
});

await t.test("one lucky reading is not a gain", async (t) => {
  const calls = join(tempDir(t), "calls");
  const command = `echo >> ${calls}; test $(wc -l < ${calls}) = 4 && echo 1 || echo 5`;
  await expectFates(t, { settings: { checks: "none", metric: { command, direction: "lower" } } }, [
    ["echo '# Nothing.' >> src/calc.py", "discard", /does not beat 5 beyond its noise/],
  ]);
});

await t.test("what a check printed is compared with the baseline's", async (t) => {
  const cases = [
    ["Ran 3 tests in 0.1s\n\nOK", "Ran 3 tests in 0.1s\n\nOK (skipped=2)", /passed 1 test,/],
    ["ℹ pass 4\nℹ fail 0", "ℹ pass 1\nℹ fail 0", /passed 1 test,/],
    ["Tests: \u001b[32m4 passed\u001b[0m", "Tests: 1 failed, 4 passed", /printed a failure/],
    ["ok  \tcalc\t0.1s", "ok  \tcalc\t0.1s [no tests to run]", /passed 0 tests/],
    ["All 3 checks OK", "", /did not end with "All N checks OK"/],
    ["3 passed in 1.0s", "4 passed, 1 warning in 0.2s", undefined],
  ];
  const report = (stdout) => reportOf({ stdout, stderr: "" });
  for (const [before, after, expected] of cases)
    t[expected ? "match" : "equal"](whyWorse(report(after), report(before)), expected, after);
});
