import { readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import t from "tap";
import { isDone } from "#clients/cli/commands/worker/run-all.js";
import { createClient } from "#clients/sdk/index.js";
import { initCollection } from "#server/setup/collection/init.js";
import { cleanEnv, cli } from "../support/cli.js";
import { makeCollection, taskFiles } from "../support/collection.js";
import { tempDir, writeFiles } from "../support/files.js";
import { caller, makeProject, put, RIGHT, running, startServer } from "../support/server.js";

const REVERSED = ["one", "two"].map((input) => ({ input, expected: input.split("").reverse().join("") }));

const project = await makeCollection(
  t,
  {
    capitals: { sheet: { assets: ["notes.txt"] }, files: { "notes.txt": "Some notes.\n" } },
    reverse: { tests: REVERSED, sheet: { budget: 2, runtime: { env: { OWN: "task" } } } },
    "no tests": { tests: [] },
    "bad-sheet": { sheet: { budgte: 1 } },
  },
  { sheet: { budget: 5, attempts: 7, limits: { test_seconds: 30 }, runtime: { env: { COMMON: "all" } } } },
);
const { dir } = project;
const { url, worker, owner, addWorker } = await startServer(t, { project });
const names = ({ body }) => body.tasks.map(({ name }) => name);
const initAgain = () => initCollection(dir, { env: cleanEnv(t) });

await t.test("init skips what fails, by name and with the reason", async (t) => {
  t.same(project.tasks, ["capitals", "reverse"]);
  t.match(project.skipped, [
    { name: "bad-sheet", reason: /budgte/ },
    { name: "no tests", reason: /tests\.jsonl/ },
  ]);
  t.same(project.warnings, []);
});

await t.test("the four tools take a task, and `task` with no name lists them", async (t) => {
  const mcp = await worker.mcp();
  t.same(
    (await mcp.listTools()).tools.map(({ name, inputSchema }) => [name, "task" in inputSchema.properties]),
    [
      ["task", true],
      ["requirements", true],
      ["submit", true],
      ["query", true],
    ],
  );
  const call = async (name, input) =>
    JSON.parse((await mcp.callTool({ name, arguments: input })).content[0].text);
  t.same(await call("task", {}), {
    tasks: [
      { name: "capitals", summary: "Solve capitals", remaining: 5, state: "open" },
      { name: "reverse", summary: "Solve reverse", remaining: 2, state: "open" },
    ],
    next_cursor: null,
  });
  t.has(await call("query", {}), {
    code: "bad_input",
    hint: "Call `task` with no name, or run `holdout task`, to list them.",
  });
  t.has(await call("task", { task: "no tests" }), { code: "not_found" });

  const { text, assets } = await call("task", { task: "capitals" });
  t.equal(text, "# Solve capitals\n");
  t.equal(await (await fetch(assets[0].url, { headers: worker.headers })).text(), "Some notes.\n");

  const { upload_url, submission_id } = await call("submit", { task: "capitals" });
  t.equal((await put(upload_url.replace("capitals", "reverse"), RIGHT)).status, 404);
  await put(upload_url, RIGHT);
  t.has(await worker.wait(submission_id, "capitals"), { status: "tested", tests: { passed: 3 } });
  t.has((await call("query", { task: "capitals" })).service, { remaining: 4, attempts_remaining: 7 });
  t.has((await call("query", { task: "reverse" })).service, { remaining: 2 });
});

await t.test("a task's settings are laid over the collection's", async (t) => {
  const both = running('[ "$COMMON $OWN" = "all task" ] && rev');
  t.has(await worker.submit(both, { task: "reverse" }), { tests: { passed: 2 } });
  t.match(readFileSync(join(dir, "tasks/reverse/holdout.yaml"), "utf8"), /budget: 2\n[^]*test_seconds: 30/);
});

await t.test("a worker can be limited to some tasks, and granted more in one", async (t) => {
  const ada = await addWorker("ada", { tasks: ["reverse"] });
  t.has(
    (await ada.get("/v1/task")).body,
    { text: "# Solve reverse\n" },
    "with one task, its name may be left out",
  );
  for (const path of ["task", "requirements", "submissions", "local-check", "assets/notes.txt"])
    t.has((await ada.get(`/v1/${path}?task=capitals`)).body, { code: "not_found" }, path);

  const { upload_url } = (await ada.post("/v1/submissions")).body;
  await owner.post("/v1/admin/workers/ada/assign", { tasks: ["capitals"] });
  t.equal((await put(upload_url, RIGHT)).status, 410, "it loses its upload URLs with the task");

  await owner.post("/v1/admin/workers/ada/assign", { all: true });
  await owner.post("/v1/admin/workers/ada/grant", { budget: 10, task: "reverse" });
  const { body } = await owner.post("/v1/admin/workers/ada/grant", { budget: 1 });
  t.same(
    (await ada.get("/v1/tasks")).body.tasks.map(({ remaining }) => remaining),
    [6, 13],
  );
  t.has(body, { remaining: 19 });
});

await t.test("the SDK and the commands take a task", async (t) => {
  const client = createClient({ url, token: worker.token });
  await t.rejects(client.task(), { code: "bad_input" });
  const capitals = client.forTask("capitals");
  const { submission_id } = await capitals.submit(tempDir(t, RIGHT));
  t.has(await capitals.wait(submission_id), { status: "tested" });

  const env = { HOLDOUT_URL: url, HOLDOUT_TOKEN: worker.token };
  const [list, overall, status, admin, inTask] = await Promise.all([
    cli(t, ["task"], { env }),
    cli(t, ["status"], { env }),
    cli(t, ["status", "--task", "reverse", "--json"], { env }),
    cli(t, ["admin", "submissions", "list", "--task", "capitals", "--json"], { cwd: dir }),
    cli(t, ["admin", "submissions", "list", "--json"], { cwd: join(dir, "tasks/reverse") }),
  ]);
  t.match(list.stdout, /capitals +solved +3 +Solve capitals/);
  t.equal(overall.stdout, list.stdout, "with no task, status lists them too");
  t.has(status.json().service, { remaining: 1 });
  t.equal(admin.json().submissions.length, 2);
  t.equal(inTask.json().submissions.length, 2);
});

await t.test("tasks are added while it serves, and a project joins with its history", async (t) => {
  const alone = await startServer(t, { project: await makeProject(t) });
  const grace = await alone.addWorker("grace");
  await alone.submit(RIGHT);
  await grace.submit(RIGHT);
  await alone.close();
  renameSync(alone.dir, join(dir, "tasks/joined"));
  writeFiles(dir, taskFiles("new"));

  t.match(await initAgain(), {
    owner_token: null,
    added: ["joined", "new"],
    warnings: [/^joined: .*\(worker\)/],
  });
  t.same(names(await worker.get("/v1/task")), ["capitals", "reverse", "joined", "new"]);
  t.has(await worker.submit(RIGHT, { task: "new" }), { status: "tested" });
  t.has((await worker.get("/v1/submissions?task=joined")).body.service, { counted: 1, remaining: 19 });

  for (const { token } of [grace, alone.worker]) {
    const old = caller(t, url, token);
    t.has((await old.get("/v1/submissions")).body.service, { counted: 1 }, "an old token works as before");
    t.same(names(await old.get("/v1/tasks")), ["joined"], "and for that task alone");
  }
  t.has(await caller(t, url, grace.token).submit(RIGHT, { dry_run: true }), { sealed: true });
  t.equal((await caller(t, url, alone.owner.token).get("/v1/admin/tasks")).status, 401);
  await t.rejects(
    startServer(t, { project: { dir: join(dir, "tasks/joined") } }),
    /is a task of the collection/,
  );
});

await t.test("a revoked token does not come back with its task", async (t) => {
  const alone = await makeProject(t);
  const [inside, aside] = [join(dir, "tasks/twice"), join(dir, "twice")];
  const old = await startServer(t, { project: alone });
  const { token } = await old.addWorker("ada");
  await old.close();
  renameSync(alone.dir, inside);
  await initAgain();
  t.equal((await caller(t, url, token).get("/v1/task")).status, 200);
  await owner.post("/v1/admin/workers/ada/rotate");
  for (const [from, to] of [
    [inside, aside],
    [aside, inside],
  ]) {
    renameSync(from, to);
    await initAgain();
  }
  t.equal((await caller(t, url, token).get("/v1/task")).status, 401);
});

await t.test("a blocked or broken task stops no other", async (t) => {
  writeFiles(dir, { ...taskFiles("blocked"), ...taskFiles("broken") });
  await initAgain();
  writeFileSync(join(dir, "tasks/blocked/.holdout/benchmark.git/refs/heads/main"), `${"0".repeat(40)}\n`);
  const sheetFile = join(dir, "tasks/broken/holdout.yaml");
  const sheet = readFileSync(sheetFile);
  writeFileSync(sheetFile, "secret-name: 1\n");

  t.has((await worker.post("/v1/submissions", { task: "blocked" })).body, { code: "benchmark_changed" });
  const refused = await worker.post("/v1/submissions", { task: "broken" });
  t.has(refused, { status: 503, body: { code: "task_unavailable" } });
  t.notMatch(JSON.stringify(refused.body), /secret-name/);
  t.has(await worker.submit(RIGHT, { task: "new" }), { status: "tested" });
  t.equal((await worker.get("/health")).status, 200);
  t.match((await owner.get("/v1/admin/tasks")).body.tasks.slice(-2), [
    { name: "blocked", state: "blocked" },
    { name: "broken", state: "broken", summary: /secret-name/ },
  ]);
  const metrics = (await owner.get("/metrics")).body;
  t.match(metrics, /^holdout_blocked{task="blocked"} 1$/m);
  t.match(metrics, /^holdout_tasks{state="broken"} 1$/m);
  t.match(metrics, /^holdout_submissions{status="tested"} 7$/m);

  writeFileSync(sheetFile, sheet);
  await owner.post("/v1/admin/unblock", { task: "blocked", reason: "A test." });
  for (const task of ["blocked", "broken"])
    t.has(await worker.submit(RIGHT, { task }), { status: "tested" }, task);
});

await t.test("the dashboard lists the tasks, and has each one's pages", async (t) => {
  t.match((await owner.get("/ui")).body, 'href="tasks/reverse/ui"');
  const { body } = await owner.get("/tasks/reverse/ui/submissions");
  t.match(body, '<base href="/tasks/reverse/"');
  t.match(body, 'href="ui/submissions/s001"');
  t.equal((await owner.get("/tasks/reverse/ui/submissions/s001")).status, 200);
  t.equal((await worker.get("/tasks/reverse/ui")).status, 403);
});

await t.test("a worker goes on with a task that has a score, though every answer was usable", async (t) => {
  const tests = [1, 2].map((number) => ({ input: `${number}`, expected: `${10 * number}` }));
  const project = await makeCollection(t, {
    guess: { tests, sheet: { benchmark: { score: { of: "mae" } } } },
  });
  const { worker } = await startServer(t, { project });
  t.has(await worker.submit(running("cat"), { task: "guess" }), { tests: { failed: 0 }, score: 13.5 });
  const [listed] = (await worker.get("/v1/tasks")).body.tasks;
  t.same([listed.state, isDone(listed), isDone({ ...listed, remaining: 0 })], ["solved", false, true]);
});
