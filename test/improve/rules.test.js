import { chmodSync, existsSync } from "node:fs";
import { join } from "node:path";
import t from "tap";
import { isBetter, readMetric } from "#clients/improve/metric.js";
import { scopeOf } from "#clients/improve/scope.js";
import { readSettings, Settings } from "#clients/improve/settings.js";
import { removeWorkedIn } from "#clients/workspace/work-tree.js";
import { checkLoop } from "#server/loops/inspect/check.js";
import { readLibrary, SHIPPED_LIBRARY } from "#server/loops/library.js";
import { isRoot, NOBODY, openDir } from "../sandbox/owners.js";
import { tempDir, writeFiles } from "../support/files.js";

await t.test("autoloop.yaml is read as people write it", async (t) => {
  const start =
    "\ufeffgoal: Win.\r\neditable: ./src/\r\nchecks:\r\nmetric: { command: ./score, direction: Higher }\r\n";
  const read = (rest) => readSettings(tempDir(t, { "autoloop.yaml": start + rest }));
  t.has(read("time_budget: 1.5h"), {
    editable: ["src"],
    checks: "auto",
    max_attempts: 10,
    time_budget: 5_400_000,
  });
  t.same(read("done_when:\r\n  operator: >=\r\n  value: 3").done_when, { operator: ">=", value: 3 });
  t.same(read("done_when: { operator: >, value: 3 }").done_when, { operator: ">", value: 3 });
  t.same(read("done_when: { operator: GTE, value: 3 }").done_when, { operator: ">=", value: 3 });
  t.equal(read("time_budget: 1h 30 minutes").time_budget, 5_400_000);
  t.throws(() => read("time_budget: 30ms"), /time_budget: must be/);
  t.throws(() => read("time_budget: 30"), /time_budget: must be 0, or a number with its unit/);
  t.throws(() => read("companion_editable: [../other]"), /must be relative/);
});

await t.test("the metric is one finite number, or nothing", async (t) => {
  const cases = [
    [{}, "epoch 1\r\nf1: 0.75\r\n\r\n", 0.75],
    [{}, "-1.5e-3", -0.0015],
    [{}, "took 12ms", 12],
    [{}, "1,234", null],
    [{}, "3 of 10", null],
    [{}, "NaN", null],
    [{}, "", null],
    [{ format: "json" }, '{\n  "score": 4\n}', 4],
    [{ format: "json" }, '{"a": 1, "b": 2}', null],
    [{ path: "runs.1.loss" }, 'log\n{"runs": [{}, {"loss": 0}]}\ndone', 0],
    [{ path: "top.5" }, '{"top.5": 0.9}', 0.9],
    [{ path: "a" }, '{"a": "1"}', null],
    [{ path: "a" }, '{"a": 1e999}', null],
    [{ path: "a.b" }, '{"a": null}', null],
  ];
  for (const [metric, output, value] of cases)
    t.equal(readMetric(metric, output), value, JSON.stringify(output));
});

await t.test("a gain is counted from the best value, in the metric's direction", async (t) => {
  t.notOk(isBetter({ direction: "higher" }, 1, 1));
  t.ok(isBetter({ direction: "higher", improve_by: 0.1 }, 0.3, 0.2));
  t.ok(isBetter({ direction: "lower", improve_by: "10%" }, -11, -10));
  t.notOk(isBetter({ direction: "lower", improve_by: "10%" }, 9.5, 10));
});

await t.test("what judges an attempt is protected unless it is asked for", async (t) => {
  const files = new Set([
    "train.py",
    "tools/check.py",
    "src/a.js",
    "src/a.test.js",
    "tests/test_a.py",
    "Makefile",
  ]);
  const cases = [
    [
      ["**"],
      "cd tools && MODE=1 timeout 5 python3 -u check.py ../train.py",
      { "tools/check.py": false, "train.py": true },
    ],
    [
      ["**"],
      "python3 -m tools.check && python3 -m unittest",
      { "tools/check.py": false, "unittest.py": false },
    ],
    [["**"], "uv run tools/check.py train.py", { "tools/check.py": false, "train.py": true }],
    [["src"], "wc -c < src/a.js", { "src/a.js": true }],
    [["src"], "echo $(date) src/a.js 2>&1 > src/a.js; < src/a.js grep -c .", { "src/a.js": true }],
    [["**"], "python3 -c 'print(1)' train.py; python3 -m pyflakes train.py", { "train.py": true }],
    [["**"], "python3 /opt/count.py train.py", { "train.py": true }],
    [["**"], "python3 < train.py; sh -c 'node src/a.js'", { "train.py": false, "src/a.js": false }],
    [["train.py"], "python train.py", { "train.py": true }],
    [["src/"], "node --check src/a.js && grep x src/a.js", { "src/a.js": true, "src/a.test.js": false }],
    [["./**/*.py"], "pytest", { "tests/test_a.py": false, "conftest.py": false, "tests/test_new.py": true }],
    [["**", ".claude/skills"], "true", { ".claude/agents/a.md": false, ".claude/skills/a.md": true }],
    [["tests"], "pytest", { "tests/test_a.py": true }],
    [["."], 'make check "${X:-}" ${}', { Makefile: false, "autoloop.yaml": false, "src/a.js": true }],
    [
      ["src\\**", "!src/a.js"],
      "true",
      { "src/a.js": false, "src/.hidden": true, "srcs/b": false, "train.py": false },
    ],
  ];
  for (const [editable, check, expected] of cases) {
    const scope = scopeOf(Settings.parse({ goal: "x", editable }), [check], { files, scripts: {} });
    t.same(
      Object.fromEntries(Object.keys(expected).map((path) => [path, scope.allows(path)])),
      expected,
      check,
    );
  }
});

await t.test("a read-only folder that a tool left is cleared away, also by an ordinary user", async (t) => {
  const dir = join(openDir(t, {}, 0o777), "home");
  if (isRoot) process.seteuid(NOBODY.uid);
  try {
    writeFiles(dir, { "go/module/file": "" });
    chmodSync(join(dir, "go/module"), 0o555);
    await removeWorkedIn(dir);
  } finally {
    if (isRoot) process.seteuid(0);
  }
  t.notOk(existsSync(dir));
});

await t.test("the shipped loop passes its check", async (t) => {
  t.same((await checkLoop(readLibrary(SHIPPED_LIBRARY), "improve")).defects, []);
});
