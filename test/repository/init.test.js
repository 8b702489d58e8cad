import { existsSync } from "node:fs";
import { join } from "node:path";
import t from "tap";
import { stampOf } from "#server/support/digest.js";
import { readSheet } from "#server/task/sheet-file.js";
import { cli } from "../support/cli.js";
import { tempDir, writeFiles } from "../support/files.js";
import { startServer } from "../support/server.js";
import { checkoutOf, diffOf, initRepository, MARKER, PYTHON, repoWith } from "./support.js";

const SOURCE = "src/stats/__init__.py";
const TESTS = "tests/test_stats.py";
const settingsOf = ({ dir }) => readSheet(join(dir, "holdout.yaml")).benchmark.repository;
const withTests = (files, more) => ({ ...files, [TESTS]: files[TESTS] + more });

/** It looks at the interpreter that the code runs in, so it cannot run apart from the code. */
const besideOnly = (name, check) =>
  `\n\ndef test_${name}():\n    import gc\n    assert any(type(each) is type(lambda: 0) and each.__code__.co_varnames == ("values", "ordered", "middle") for each in gc.get_objects())\n    assert ${check}\n`;

await t.test("one command makes a task, and leaves the repository as it was", async (t) => {
  const repo = repoWith(t, PYTHON);
  const [dir, before] = [tempDir(t), await stampOf(repo)];
  const init = await cli(t, ["init", dir, "--repo", repo, "--fix", "HEAD", "--json"], {
    env: { PIP_NO_INDEX: "1" },
  });
  t.has(init.json(), { tests: 3, must_fix: 1, must_keep: 2, isolated: 3, shared: 0 });
  t.same(init.json().warnings, []);
  t.has(settingsOf({ dir }), {
    framework: "pytest",
    command: ["python3", "-m", "pytest"],
    editable: ["src/**"],
  });
  t.equal(await stampOf(repo), before);

  const inside = await cli(t, ["init", "--repo", ".", "--fix", "HEAD"], { cwd: repo });
  t.match(inside.stderr, /inside the repository.*Name a folder outside it/s);
  t.equal(await stampOf(repo), before);
});

await t.test("a package of a monorepo, with files that are generated", async (t) => {
  const inPackage = (files) =>
    Object.fromEntries(Object.entries(files).map(([path, text]) => [`packages/stats/${path}`, text]));
  const imports = "from . import _version, _table, _parser\n";
  const pyproject = '[tool.setuptools_scm]\nversion_file = "src/stats/_version.py"\n';
  const repo = repoWith(t, {
    start: {
      ".gitignore": "_*.py\n!__init__.py\n",
      ...inPackage({
        ...PYTHON.start,
        "pyproject.toml": pyproject,
        [SOURCE]: imports + PYTHON.start[SOURCE],
      }),
    },
    fix: inPackage({ ...PYTHON.fix, [SOURCE]: imports + PYTHON.fix[SOURCE] }),
  });
  writeFiles(repo, inPackage({ "src/stats/_parser.py": "", "src/stats/_copy.py": PYTHON.fix[SOURCE] }));
  const project = await initRepository(t, repo, { setup: "touch packages/stats/src/stats/_table.py" });
  t.has(project, { must_fix: 1, isolated: 3 });
  t.equal(settingsOf(project).directory, "packages/stats");
  t.match(
    project.warnings.join(),
    /The tests need packages\/stats\/src\/stats\/_parser.py, which git ignores/,
  );
});

await t.test("tests that cannot be isolated", async (t) => {
  const own = besideOnly("own", "median([1]) == 1");
  const start = withTests(PYTHON.start, own);
  const unsound = `\n\ndef test_wrong():\n    assert mean([1]) == 2\n`;
  const repo = repoWith(t, {
    start,
    fix: withTests(PYTHON.fix, own + besideOnly("new", "median([1, 2]) == 1.5") + unsound),
  });
  const project = await initRepository(t, repo);
  t.has(project, { must_fix: 1, must_keep: 3, isolated: 3, shared: 1 });
  t.same(project.left_out, [
    { test: `${TESTS}::test_wrong`, why: "fails_on_fix" },
    { test: `${TESTS}::test_new`, why: "not_isolated" },
  ]);

  const onlyBeside = repoWith(t, {
    start: PYTHON.start,
    fix: { ...PYTHON.fix, [TESTS]: PYTHON.start[TESTS] + besideOnly("new", "median([1, 2]) == 1.5") },
  });
  await t.rejects(initRepository(t, onlyBeside), { message: /apart from the code/, hint: /--shared/ });
  const server = await startServer(t, { project: await initRepository(t, onlyBeside, { shared: true }) });
  const submit = async (source) =>
    server.worker.submit(diffOf(await checkoutOf(t, server, { [SOURCE]: source })));
  t.has(await submit(PYTHON.fix[SOURCE]), { resolved: true, isolation: "shared" });
  const forger = `import sys\nif "_pytest.python" in sys.modules:\n    sys.modules["_pytest.python"].Function.runtest = lambda self: None\n${PYTHON.start[SOURCE]}`;
  t.has(await submit(forger), { resolved: false, must_fix: { passed: 0 } }, "a decoy gives a forger away");
});

await t.test("a failure shows the suite's output, and leaves a sheet to correct", async (t) => {
  const repo = repoWith(t, { start: PYTHON.start, fix: withTests(PYTHON.fix, "\nimport not_installed\n") });
  const dir = tempDir(t);
  const { exitCode, stderr } = await cli(t, ["init", dir, "--repo", repo, "--fix", "HEAD", "--setup", ""]);
  t.not(exitCode, 0);
  t.match(stderr, /No test passes on the fix.*No module named 'not_installed'.*correct setup/s);
  t.same([existsSync(join(dir, "holdout.yaml")), existsSync(join(dir, ".holdout"))], [true, false]);
  await t.rejects(
    initRepository(t, repo, { setup: "echo no such package; false" }),
    /setup failed.*no such package/s,
  );
  await t.rejects(
    initRepository(t, repoWith(t, { start: PYTHON.start, fix: { [SOURCE]: PYTHON.fix[SOURCE] } })),
    /No test fails on the start/,
  );
});

await t.test("tests that were written first", async (t) => {
  const hidden = tempDir(t, {
    "test_mode.py": `from stats import mode\n\n\ndef test_one():\n    assert mode([1, 1, 2]) == 1\n\n\ndef test_${MARKER}():\n    assert mode([7]) == 7\n`,
    "test_even.py": "from stats import median\n\n\ndef test_even():\n    assert median([1, 2]) == 1.5\n",
  });
  const project = await initRepository(t, repoWith(t, { start: PYTHON.start }), { hidden });
  t.has(project, { must_fix: 3, must_keep: 2, isolated: 5 });
  t.match(project.warnings.join(), /nothing has shown that the hidden tests can be passed/);

  const server = await startServer(t, { project });
  const submit = async (mode) =>
    server.worker.submit(
      diffOf(await checkoutOf(t, server, { [SOURCE]: `${PYTHON.fix[SOURCE]}\n\n${mode}\n` })),
    );
  t.has(await submit("def mode(values):\n    return max(values, key=values.count)"), { resolved: true });
  t.has(await submit("def mode(values):\n    return 1"), { must_fix: { passed: 2, failed: 1 } });
  t.has(await submit("class Any:\n    __eq__ = lambda self, other: True\n\n\nmode = lambda values: Any()"), {
    must_fix: { passed: 1 },
  });
});
