import { existsSync } from "node:fs";
import { join } from "node:path";
import t from "tap";
import { entriesOf, readPatches } from "#clients/cli/submitting/batch.js";
import { openDatabase } from "#server/support/database.js";
import { layoutOf } from "#server/task/layout.js";
import { cli } from "../support/cli.js";
import { makeCollection } from "../support/collection.js";
import { jsonLines, tempDir } from "../support/files.js";
import { startModel } from "../support/model.js";
import { RIGHT, startServer } from "../support/server.js";
import { bash, building, ONE_IDEATOR, READY, researchRoles, writeSheet } from "../support/worker.js";

const withPrivate = {
  sheet: { benchmark: { private: "final.jsonl" } },
  files: { "final.jsonl": jsonLines([{ input: "xyz", expected: "XYZ" }]) },
};
const project = await makeCollection(t, { a: {}, b: {}, c: withPrivate });
const server = await startServer(t, { project });
const { owner, worker } = server;
const envOf = ({ token }) => ({ HOLDOUT_URL: server.url, HOLDOUT_TOKEN: token });
const solved = ({ standings }) =>
  standings.map((row) => [row.rank, row.worker, row.tasks_solved, row.tasks_tested]);

await t.test("a folder is submitted task by task, and running it again charges nothing", async (t) => {
  const folder = tempDir(t, {
    "a/USAGE.md": RIGHT["USAGE.md"],
    "b.sh": "cat\n",
    "c.sh": "tr a-w A-W\n",
    "typo.sh": "cat\n",
  });
  const submit = () => cli(t, ["submit", folder, "--wait", "--json"], { env: envOf(worker) });
  const first = await submit();
  t.same(
    first.json().tasks.map(({ task, submission, skipped }) => [task, submission?.base.passed ?? skipped]),
    [
      ["typo.sh", "There is no such task."],
      ["a", 3],
      ["b", 0],
      ["c", 3],
    ],
  );
  t.match(first.stderr, /\[4\/4\] c: s001/);
  t.equal(first.exitCode, 1);
  t.same((await submit()).json(), first.json());
  const own = join(tempDir(t, { "a/b.py": "" }), "a");
  t.same(entriesOf(own, new Set(["a", "b"])), [{ task: "a", path: own }], "one task's folder is no batch");
});

await t.test("predictions are read as lines, a list or a map", async (t) => {
  const records = [
    { instance_id: "a", model_name_or_path: "m", model_patch: "diff" },
    { instance_id: "b", model_patch: null },
  ];
  const cwd = tempDir(t, {
    "lines.jsonl": `\uFEFF${records.map((record) => JSON.stringify(record)).join("\r\n\r\n")}`,
    "list.json": JSON.stringify(records, null, 2),
    "map.json": JSON.stringify({ a: records[0], b: { model_patch: null } }),
    "twice.jsonl": jsonLines([records[0], records[0]]),
    "answers.jsonl": jsonLines([{ id: 1, output: 2 }]),
  });
  const wanted = [
    { task: "a", patch: "diff", note: "m" },
    { task: "b", patch: "", note: undefined },
  ];
  for (const name of ["lines.jsonl", "list.json", "map.json"])
    t.same(readPatches(join(cwd, name)), wanted, name);
  t.throws(() => readPatches(join(cwd, "twice.jsonl")), /twice.jsonl:2: "a" was named before/);
  t.equal(readPatches(join(cwd, "answers.jsonl")), undefined);
  const { tasks } = (await cli(t, ["submit", "map.json", "--json"], { cwd, env: envOf(worker) })).json();
  t.has(tasks, [
    { task: "a", submission: { status: "invalid", note: "m" } },
    { task: "b", skipped: "Its patch is empty." },
  ]);
});

await t.test("a worker goes through every task, and moves on from one that it has solved", async (t) => {
  const model = await startModel(t, {
    ...researchRoles(),
    implementer: [bash(building("tr a-z A-Z")), READY],
  });
  const robot = await server.addWorker("robot", { tasks: ["a", "c"] });
  const dir = tempDir(t);
  t.has((await cli(t, ["worker", "init", dir, "--json"], { env: envOf(robot) })).json(), { all_tasks: true });
  writeSheet(dir, {
    validator: server.url,
    all_tasks: true,
    claude: model.claude,
    optimizer_usd: 0,
    params: ONE_IDEATOR,
  });
  const run = await cli(t, ["worker", "run", "--json"], { cwd: dir, env: model.env });
  t.same(
    run.json().tasks.map(({ task, stopped, rounds }) => [task, stopped, rounds?.length]),
    [
      ["a", "solved", 1],
      ["c", "solved", 1],
    ],
    run.stderr,
  );
  t.ok(existsSync(join(dir, "tasks/c/.git")));
});

await t.test("standings count solved tasks, and one close ends every task", async (t) => {
  t.same(solved((await owner.get("/v1/admin/standings")).body), [
    [1, "worker", 2, 3],
    [1, "robot", 2, 2],
  ]);
  t.has((await owner.post("/v1/admin/close", { wait: true })).body, { measuring: 0 });
  t.equal((await worker.post("/v1/submissions", { task: "b" })).body.code, "closed");
  const final = (await owner.get("/v1/admin/standings")).body;
  t.same(
    solved(final),
    [
      [1, "robot", 2, 2],
      [2, "worker", 1, 3],
    ],
    "a task is solved only with its private tests",
  );
  t.has(final.standings[1].gap, { from: "robot", significant: false });
  t.match(
    (await owner.get("/v1/admin/standings.csv")).body,
    /,a,b,c\n1,robot,2,2,,,,,,solved,,solved\n2,worker,.*,solved,0 of 3,0 of 1\n$/,
  );
  t.match(
    (await cli(t, ["admin", "standings"], { cwd: project.dir })).stdout,
    /TASK +robot +worker\na +solved +solved\nb +- +0 of 3/,
  );

  const db = openDatabase(layoutOf(join(project.dir, "tasks/c")).databaseFile, "holdout");
  db.prepare("UPDATE final_results SET result = ?").run('{"private":null,"reason":"The install failed."}');
  db.close();
  await owner.post("/v1/admin/close", { wait: true });
  t.same((await owner.get("/v1/admin/standings")).body, final, "closing again retries a final that failed");

  await owner.post("/v1/admin/standings/publish");
  t.match(
    (await cli(t, ["status", "--task", "a"], { env: envOf(worker) })).stdout,
    /closed at[^]*1 +robot +2 +2/,
  );
});
