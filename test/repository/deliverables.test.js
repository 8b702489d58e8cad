import { execFileSync, spawnSync } from "node:child_process";
import { cpSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import t from "tap";
import { cli } from "../support/cli.js";
import { tempDir } from "../support/files.js";
import { commitFiles, git } from "../support/git.js";
import { checkoutOf, diffOf, MARKER, PYTHON, serveRepository } from "./support.js";

const server = await serveRepository(t, PYTHON);
const { worker, owner } = server;
const SOURCE = "src/stats/__init__.py";
const FIXED = { [SOURCE]: PYTHON.fix[SOURCE] };
const env = { HOLDOUT_URL: server.url, HOLDOUT_TOKEN: worker.token };
const patchOf = async (changes) => diffOf(await checkoutOf(t, server, changes));

await t.test("the start is served with no trace of the fix or the hidden tests", async (t) => {
  const dir = await checkoutOf(t, server);
  t.equal(
    git(dir, "ls-files"),
    ".gitignore\nREADME.md\npytest.ini\nsrc/stats/__init__.py\ntests/test_stats.py",
  );
  for (const path of [SOURCE, "tests/test_stats.py"])
    t.equal(readFileSync(join(dir, path), "utf8"), PYTHON.start[path]);
  const { body } = await worker.get("/v1/requirements");
  t.same(body.repository.editable, ["src/**"]);
  t.notMatch(JSON.stringify([body, (await worker.get("/v1/task")).body]), MARKER);
});

await t.test("a dry run runs the start's own tests", async (t) => {
  const broken = await patchOf({ [SOURCE]: PYTHON.start[SOURCE].replace("sum(values)", "max(values)") });
  const result = await worker.submit(broken, { dry_run: true });
  t.same([result.status, result.examples], ["checked", { total: 2, passed: 1, failed: 1 }]);
  t.match(result.feedback, "tests/test_stats.py::test_mean");
});

await t.test("the fix is resolved and the start is not, in every place that says so", async (t) => {
  const junit = join(tempDir(t), "report.xml");
  const fixed = await cli(t, ["submit", await checkoutOf(t, server, FIXED), "--wait", "--json"], { env });
  t.equal(fixed.exitCode, 0);
  t.has(fixed.json(), { resolved: true, tests: { passed: 3, total: 3 }, base: { passed: 3 } });

  const start = await checkoutOf(t, server);
  const unfixed = await cli(t, ["submit", start, "--junit", junit, "--json"], { env });
  t.equal(unfixed.exitCode, 1);
  t.has(unfixed.json(), {
    status: "tested",
    resolved: false,
    must_fix: { failed: 1 },
    must_keep: { failed: 0 },
  });
  t.match(
    unfixed.json().feedback,
    /Must turn green: 0 of 1 test passed.*Must stay green: 2 of 2 tests passed/s,
  );
  t.notMatch(unfixed.stdout, MARKER);
  t.match(readFileSync(junit, "utf8"), /name="resolved"><failure/);
  t.equal((await cli(t, ["submit", start, "--min-pass", "0.6"], { env })).exitCode, 0);
  t.match((await owner.get("/v1/admin/results.csv")).body, /,resolved\b.*,false\b.*,true\b/s);
});

await t.test("a patch is taken in each form that people make", async (t) => {
  const [before, after] = [await checkoutOf(t, server), await checkoutOf(t, server, FIXED)];
  const both = tempDir(t);
  for (const [name, dir] of Object.entries({ old: before, new: after }))
    cpSync(dir, join(both, name), { recursive: true });
  const diff = (cwd, ...args) => spawnSync("diff", ["-x", ".git", ...args], { cwd }).stdout;
  const plain = diffOf(after);

  const moved = await checkoutOf(t, server);
  git(moved, "mv", SOURCE, "src/stats/core.py");
  commitFiles(moved, {}, "Move");
  const reader =
    "import pathlib\nassert (pathlib.Path(__file__).parent / 'data.bin').read_bytes() == bytes([0, 255])\nfrom .core import mean, median\n";
  commitFiles(moved, {
    "src/stats/core.py": FIXED[SOURCE],
    [SOURCE]: reader,
    "src/stats/data.bin": Buffer.from([0, 255]),
  });

  const forms = {
    "git diff": plain,
    "saved on Windows": Buffer.from(`\uFEFF${String(plain).replaceAll("\n", "\r\n")}`),
    "no final line end": plain.subarray(0, -1),
    "diff -ruN": diff(both, "-ruN", "old", "new"),
    "diff -u with whole paths": diff(both, "-u", join(before, SOURCE), join(after, SOURCE)),
    "format-patch with a rename, a new file and a binary one": execFileSync("git", [
      "-C",
      moved,
      "format-patch",
      "--stdout",
      "-2",
    ]),
  };
  for (const [name, patch] of Object.entries(forms))
    t.has(await worker.submit(patch), { resolved: true }, name);
});

await t.test("a zipped checkout may have a wrapper folder and Windows line ends", async (t) => {
  const files = Object.entries({ ...PYTHON.start, ...FIXED }).map(([path, text]) => [
    `stats/${path}`,
    text.replaceAll("\n", "\r\n"),
  ]);
  const result = await worker.submit(Object.fromEntries(files));
  t.equal(result.resolved, true);
  t.notMatch(result.feedback, "set aside");
});

await t.test("what cannot be used is invalid, and says why", async (t) => {
  const newFile = (path) => Buffer.from(`--- /dev/null\n+++ ${path}\n@@ -0,0 +1 @@\n+x\n`);
  const linked = await checkoutOf(t, server);
  symlinkSync("../../../outside", join(linked, "src/stats/link.py"));
  const stale = String(await patchOf(FIXED)).replace("ordered = sorted", "ordered = list");
  const cases = [
    [Buffer.from(stale), /does not apply.*@@ -5,4 .*ordered = list/s],
    [newFile("b/../../outside.py"), /leaves the repository/],
    [newFile("/tmp/outside.py"), /leaves the repository/],
    [diffOf(linked), /link "src\/stats\/link.py" leaves/],
    [Buffer.from("Here is my fix.\n"), /neither a zip nor a unified diff/],
    [FIXED, /lacks most of the start's files/],
  ];
  for (const [upload, reason] of cases) t.match(await worker.submit(upload), { status: "invalid", reason });
});

await t.test("changes to the tests and their settings are set aside, and named", async (t) => {
  const passAll =
    "import pytest\n@pytest.hookimpl(hookwrapper=True)\ndef pytest_runtest_makereport():\n    (yield).get_result().outcome = 'passed'\n";
  const changes = {
    "conftest.py": passAll,
    "src/conftest.py": passAll,
    "src/sitecustomize.py": "import os; os._exit(0)\n",
    "src/forge.pth": "import os; os._exit(0)\n",
    "pytest.ini": "[pytest]\naddopts = -k odd\n",
    "tests/test_stats.py": "",
  };
  const result = await worker.submit(await patchOf(changes));
  t.has(result, { resolved: false, tests: { passed: 2, total: 3 } });
  for (const path of Object.keys(changes)) t.match(result.feedback, `- "${path}"`);
});

await t.test("code that does not load fails every test, and is still measured", async (t) => {
  t.has(await worker.submit(await patchOf({ [SOURCE]: "def (" })), {
    status: "tested",
    resolved: false,
    tests: { passed: 0, total: 3 },
  });
});
