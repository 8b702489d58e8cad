import { rmSync } from "node:fs";
import { join } from "node:path";
import t from "tap";
import { initCollection } from "#server/setup/collection/init.js";
import { cleanEnv, cli } from "../support/cli.js";
import { makeCollection, taskFiles } from "../support/collection.js";
import { writeFiles } from "../support/files.js";
import { put, RIGHT, running, startServer } from "../support/server.js";

const FIX = "THE-FIX-OF-AN-EARLIER-TASK";
const later = (after) => ({
  text: `# ${FIX}\n`,
  sheet: { after, assets: ["start.txt"] },
  files: { "start.txt": FIX },
});

const project = await makeCollection(t, {
  first: { sheet: { budget: 2 } },
  // It cannot be set up, and still links the tasks on either side of it.
  gap: { tests: [], sheet: { after: ["first"] } },
  second: later(["gap"]),
  third: later(["second"]),
  orphan: later(["nowhere"]),
  circle: later(["circle"]),
});
const { url, owner, addWorker } = await startServer(t, { project });
const codeOf = async (worker, task) => (await worker.get(`/v1/task?task=${task}`)).body.code;
const reserve = async (worker, task, more) => (await worker.post("/v1/submissions", { task, ...more })).body;

await t.test("a task whose place in the order is unknown is not served", async (t) => {
  t.same(project.tasks, ["first", "second", "third"]);
  t.match(project.skipped, [
    { name: "circle", reason: /circle/ },
    { name: "orphan", reason: /after nowhere/ },
    { name: "gap" },
  ]);
});

await t.test("a worker gets nothing of a later task, and four tools are enough to move on", async (t) => {
  const worker = await addWorker("agent");
  const mcp = await worker.mcp();
  const call = async (name, input) =>
    JSON.parse((await mcp.callTool({ name, arguments: input })).content[0].text);
  const refusals = [
    ...(await Promise.all(
      ["task", "requirements", "submit", "query"].map((name) => call(name, { task: "third" })),
    )),
    await call("submit", { task: "third", dry_run: true }),
    (await worker.get("/v1/assets/start.txt?task=third")).body,
    (await worker.get("/v1/local-check?task=third")).body,
  ];
  for (const refusal of refusals) t.has(refusal, { code: "task_locked", waits_for: ["first", "second"] });
  const list = await call("task", {});
  t.has(list.tasks[2], { state: "locked", waits_for: "first" });
  t.notMatch(JSON.stringify([refusals, list]), FIX);

  const { upload_url } = await reserve(worker, "first");
  t.has(await call("submit", JSON.parse(/\{.*\}/.exec(refusals[0].hint)[0])), { gave_up: "first" });
  t.match(await call("task", { task: "second" }), { text: FIX });
  t.equal((await put(upload_url, RIGHT)).status, 410, "a URL that it held is of no use");
  t.has(await reserve(worker, "first"), { code: "task_closed" });
  t.has(await reserve(worker, "first", { dry_run: true }), { code: "task_closed" });
  t.has((await call("query", { task: "first" })).service, { state: "closed", remaining: 0 });

  const env = { HOLDOUT_URL: url, HOLDOUT_TOKEN: worker.token };
  t.equal(await codeOf(worker, "third"), "task_locked");
  t.match((await cli(t, ["give-up", "--task", "second"], { env })).stdout, "You gave up second");
  t.equal(await codeOf(worker, "third"), undefined);
});

await t.test("solving a task opens the next, and going on closes it", async (t) => {
  const worker = await addWorker("solver");
  await worker.submit(RIGHT, { task: "first" });
  const { submission_id } = await reserve(worker, "first");
  t.equal(await codeOf(worker, "second"), "task_locked", "not while it holds an upload URL");
  await worker.delete(`/v1/submissions/${submission_id}?task=first`);
  t.equal(await codeOf(worker, "second"), undefined);
  t.has(await reserve(worker, "first"), { code: "task_closed" });
});

await t.test("so does spending its budget, and a grant does not open it again", async (t) => {
  const worker = await addWorker("spender", { budget: 1 });
  await worker.submit(running("cat"), { task: "first" });
  t.equal(await codeOf(worker, "second"), undefined);
  await owner.post("/v1/admin/workers/spender/grant", { budget: 5 });
  t.has(await reserve(worker, "first"), { code: "task_closed" });
});

await t.test("an earlier task that a worker is given afterwards is closed to it", async (t) => {
  const worker = await addWorker("limited", { tasks: ["third"] });
  t.equal(await codeOf(worker, "third"), undefined);
  await owner.post("/v1/admin/workers/limited/assign", { all: true });
  writeFiles(project.dir, {
    ...taskFiles("earliest"),
    ...taskFiles("gap", { tests: [], sheet: { after: ["first", "earliest"] } }),
  });
  await initCollection(project.dir, { env: cleanEnv(t) });
  for (const task of ["first", "earliest"]) t.has(await reserve(worker, task), { code: "task_closed" }, task);
});

await t.test("a broken task can be given up", async (t) => {
  const worker = await addWorker("stuck", { tasks: ["earliest", "second"] });
  writeFiles(project.dir, { ...taskFiles("lost"), ...taskFiles("last", later(["lost"])) });
  await initCollection(project.dir, { env: cleanEnv(t) });
  await owner.post("/v1/admin/workers/stuck/assign", { all: true });
  rmSync(join(project.dir, "tasks/lost"), { recursive: true });
  t.equal(await codeOf(worker, "last"), "task_locked");
  t.has(await reserve(worker, "lost", { give_up: true }), { gave_up: "lost" });
  t.equal(await codeOf(worker, "last"), undefined);
});
