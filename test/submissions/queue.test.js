import { existsSync, mkdirSync, renameSync, rmdirSync } from "node:fs";
import { join } from "node:path";
import t from "tap";
import { makeProject, RIGHT, running, startServer, startServerProcess } from "../support/server.js";
import { until } from "../support/wait.js";

const SLOW_INSTALL = { "USAGE.md": "---\ninstall: sleep 300\nrun: cat\n---\n" };
const untilReviewing = (worker, id) =>
  until(async () => (await worker.get(`/v1/submissions/${id}`)).body.submission.status === "reviewing");

await t.test("workers take turns, and a pause outlasts a restart", async (t) => {
  const first = await startServer(t);
  await first.owner.post("/v1/admin/queue/pause");
  const patient = await first.addWorker("patient");
  const eager = [
    await first.worker.upload(RIGHT),
    await first.worker.upload(RIGHT),
    await first.worker.upload(RIGHT),
  ];
  const late = await patient.upload(RIGHT);
  await first.close();

  const { owner, worker } = await startServer(t, { project: first.project });
  t.same((await owner.get("/v1/admin/queue")).body, { paused: true, queued: 4, reviewing: 0 });
  await owner.post("/v1/admin/queue/resume");
  await worker.wait(eager[2]);
  const { events } = (await owner.get("/v1/admin/audit?type=review.started")).body;
  t.same(events.map(({ subject }) => subject).reverse(), [eager[0], late, eager[1], eager[2]]);
});

await t.test("an install that sleeps holds up no other worker", async (t) => {
  const { app, worker, addWorker } = await startServer(t, { sheet: { limits: { parallel: 1 } } });
  const [trying, other] = [await addWorker("trying"), await addWorker("other")];
  await untilReviewing(worker, await worker.upload(SLOW_INSTALL));
  await untilReviewing(trying, await trying.upload(SLOW_INSTALL, { dry_run: true }));
  const second = await worker.upload(RIGHT);

  t.equal((await other.submit(RIGHT, { dry_run: true })).status, "checked");
  t.equal((await other.submit(RIGHT)).status, "tested");
  t.equal(app.submissions.get(second).status, "queued", "but it holds up its own");
});

await t.test("a worker's quick tests go ahead of another's that hang", async (t) => {
  const tests = Array.from({ length: 60 }, (_, n) => ({ input: `a${n}`, expected: `A${n}` }));
  const sheet = { limits: { parallel: 1, test_seconds: 2 } };
  const { app, worker, addWorker } = await startServer(t, { tests, sheet });
  const other = await addWorker("other");
  const started = [];
  const run = app.sandbox.run.bind(app.sandbox);
  app.sandbox.run = (command) => (started.push(command.command), run(command));

  const id = await worker.upload(running("sleep 599"));
  await until(() => started.includes("sleep 599"));
  t.has(await other.submit(RIGHT), { tests: { passed: 60 } });
  t.equal(app.submissions.get(id).status, "reviewing");
  t.ok(started.filter((command) => command === "sleep 599").length <= 6, "test for test, it would be 20");
});

await t.test("a dry run overtakes only another worker's review, which the owner can abandon", async (t) => {
  const { app, owner, worker, addWorker } = await startServer(t);
  const id = await worker.upload(SLOW_INSTALL);
  await untilReviewing(worker, id);

  const own = await worker.upload(RIGHT, { dry_run: true });
  const dry = await (await addWorker("other")).submit(RIGHT, { dry_run: true });
  t.equal(dry.status, "checked");
  t.equal(app.submissions.get(own).status, "queued");
  await until(() => !existsSync(app.submissions.zipPath(dry)));

  await owner.post(`/v1/admin/submissions/${id}/abandon`, { reason: "a private reason" });
  const { body } = await worker.get(`/v1/submissions/${id}`);
  t.has(body, { submission: { status: "failed" }, service: { counted: 0, attempts_remaining: 20 } });
  t.notMatch(JSON.stringify(body), /private/);
  t.match(await owner.post(`/v1/admin/submissions/${id}/abandon`), {
    status: 409,
    body: { code: "wrong_state" },
  });
  t.equal((await worker.wait(own)).status, "checked");
  t.equal((await worker.submit(RIGHT)).status, "tested", "its slot is free again");
});

await t.test("the queue outlasts a benchmark that cannot be read for a while", async (t) => {
  const { dir, app, worker, logLines } = await startServer(t);
  app.queue.setPaused(true);
  const id = await worker.upload(RIGHT);
  const branch = join(dir, ".holdout/benchmark.git/refs/heads/main");
  renameSync(branch, `${branch}.away`);
  mkdirSync(branch);
  app.queue.setPaused(false);
  await until(() => logLines.some((line) => line.includes("no review could be started")));

  rmdirSync(branch);
  renameSync(`${branch}.away`, branch);
  t.equal((await worker.wait(id)).status, "tested");
});

for (const signal of ["SIGKILL", "SIGTERM"]) {
  await t.test(`after ${signal} during a review there is one result, charged once`, async (t) => {
    const project = await makeProject(t);
    const first = await startServerProcess(t, project);
    const id = await first.worker.upload(running("sleep 0.5; tr a-z A-Z"));
    await untilReviewing(first.worker, id);
    const waiting = first.worker.get(`/v1/submissions/${id}?wait_seconds=50`).catch(() => {});
    t.equal((await first.kill(signal)).exitCode, signal === "SIGTERM" ? 0 : null);
    await waiting;

    const { worker, owner } = await startServer(t, { project });
    t.has(await worker.wait(id), { status: "tested", tests: { total: 3, passed: 3 } });
    t.has((await worker.get("/v1/submissions")).body.service, { counted: 1, remaining: 19 });
    t.equal((await owner.get("/v1/admin/audit?type=submission.published")).body.events.length, 1);
  });
}
