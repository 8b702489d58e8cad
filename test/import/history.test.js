import { existsSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import t from "tap";
import { parse, stringify } from "yaml";
import { initCollection } from "#server/setup/collection/init.js";
import { stampOf } from "#server/support/digest.js";
import { cleanEnv, cli } from "../support/cli.js";
import { tempDir, writeFiles } from "../support/files.js";
import { commitFiles, git, gitRepo } from "../support/git.js";
import { startServer } from "../support/server.js";

const test = (name, check) => `\n    def test_${name}(self):\n        self.assertTrue(${check})\n`;
let code = "def one():\n    return 1\n";
let tests = `import unittest\nimport numbers_lib as lib\n\n\nclass Tests(unittest.TestCase):${test("one", "lib.one() == 1")}`;
const repo = gitRepo(t, { "numbers_lib.py": code, "tests/test_lib.py": tests });

function commit(message, name, value, expected = value) {
  code += `\n\ndef ${name}():\n    return ${value}\n`;
  tests += test(name, `lib.${name}() == ${expected}`);
  return commitFiles(repo, { "numbers_lib.py": code, "tests/test_lib.py": tests }, message).slice(0, 7);
}

const first = commit("Add two(), which returns the number 2\n\nSigned-off-by: owner", "two", 2);
const docs = commitFiles(repo, { "README.md": "Numbers.\n" }).slice(0, 7);
const unsound = commit("Add three(), with a test that is wrong", "three", 3, 4);
git(repo, "checkout", "-qb", "side");
commit("Add one more of these numbers", "four", 4);
git(repo, "checkout", "-q", "main");
git(repo, "merge", "-q", "--no-ff", "side");
const merge = git(repo, "rev-parse", "--short=7", "HEAD");

const dir = tempDir(t);
const run = async (...flags) => cli(t, ["import", "history", repo, dir, "--json", ...flags]);
const textOf = (name, file) => readFileSync(join(dir, "tasks", name, file), "utf8");

await t.test("the newest sound commit, and then the rest", async (t) => {
  const before = await stampOf(repo);
  const newest = (await run("--limit", "1")).json();
  t.same([newest.tasks, newest.skipped], [[merge], []]);
  t.match(textOf(merge, "task.md"), "Add one more of these numbers", "a merge has its branch's messages");
  t.match(newest.warnings.join(), /too thin.*the tests use four/);

  writeFileSync(join(dir, "tasks", merge, "task.md"), "Add four().\n");
  const all = (await run()).json();
  t.same([all.tasks, all.existing], [[first], [merge]]);
  const reasons = Object.fromEntries(all.skipped.map(({ name, reason }) => [name, reason]));
  t.match(reasons, {
    [docs]: /changes no test/,
    [unsound]: /No test fails on the start and passes on the fix/,
  });
  t.same(all.warnings, []);
  t.equal(textOf(first, "task.md"), "Add two(), which returns the number 2\n");
  t.equal(textOf(merge, "task.md"), "Add four().\n", "the owner's edit stays");
  t.same(
    [first, merge].map((name) => parse(textOf(name, "holdout.yaml")).after),
    [[], [first]],
    "a start that holds another task's fix comes after that task",
  );
  t.equal(await stampOf(repo), before);
});

await t.test("init sorts again only a task that was edited", async (t) => {
  const startOf = (name, state) => join(dir, "tasks", name, ".holdout", state, "frozen/repository/start.tar");
  const stamps = (state) => [first, merge].map((name) => statSync(startOf(name, state)).mtimeMs);
  const [kept, edited] = stamps("presorted");
  writeFileSync(
    join(dir, "tasks", merge, "holdout.yaml"),
    `${textOf(merge, "holdout.yaml")}limits: { test_seconds: 7 }\n`,
  );
  const { tasks, skipped } = await initCollection(dir, { env: cleanEnv(t) });
  t.same([tasks.toSorted(), skipped], [[first, merge].sort(), []]);
  const after = stamps(".");
  t.same([after[0] === kept, after[1] === edited], [true, false]);
});

await t.test("tasks that were written by hand are put in order too, and listed so", async (t) => {
  const sheetOf = (fix) => stringify({ benchmark: { tests: repo, repository: { fix } } });
  const own = tempDir(t, {
    "holdout.yaml": "tasks: [tasks/*]\n",
    "tasks/a-late/holdout.yaml": sheetOf("HEAD"),
  });
  const project = { dir: own, ...(await initCollection(own, { env: cleanEnv(t) })) };
  const { worker, addWorker } = await startServer(t, { project });
  t.equal((await worker.get("/v1/task?task=a-late")).status, 200);

  writeFiles(own, { "tasks/b-early/holdout.yaml": sheetOf(first) });
  await initCollection(own, { env: cleanEnv(t) });
  const newcomer = await addWorker("newcomer");
  t.has((await newcomer.get("/v1/tasks")).body.tasks, [
    { name: "b-early", state: "open" },
    { name: "a-late", state: "locked" },
  ]);
  t.equal((await newcomer.get("/v1/assets/start.zip?task=a-late")).body.code, "task_locked");
  t.equal(
    (await worker.post("/v1/submissions", { task: "b-early" })).body.code,
    "task_closed",
    "to a worker who has had its fix",
  );
});

await t.test("--since, and what is refused", async (t) => {
  t.has((await run("--since", unsound)).json(), { existing: [merge], skipped: { length: 0 } });
  const none = await run("--since", "2099-01-01");
  t.same([none.exitCode, none.json().existing], [1, []]);
  const bad = await run("--since", "whenever");
  t.match(bad.stdout + bad.stderr, /neither a commit .* nor a date/);
  const inside = await cli(t, ["import", "history", repo, join(repo, "tasks")]);
  t.match(inside.stderr, /which an import never changes/);
  t.notOk(existsSync(join(repo, "tasks")));
  const project = await cli(t, ["import", "history", repo, join(dir, "tasks", first)]);
  t.match(project.stderr, /is not a collection/);
});
