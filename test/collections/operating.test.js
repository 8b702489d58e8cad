import { once } from "node:events";
import { chmodSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import t from "tap";
import { backUpCollection } from "#server/setup/collection/backup.js";
import { initCollection } from "#server/setup/collection/init.js";
import { examine } from "#server/setup/doctor.js";
import { restore } from "#server/setup/restore.js";
import { cleanEnv, cli, printed, startCli } from "../support/cli.js";
import { makeCollection, taskFiles } from "../support/collection.js";
import { jsonLines, tempDir, writeFiles } from "../support/files.js";
import { startRedis } from "../support/redis.js";
import { RIGHT, running, startServer } from "../support/server.js";
import { until } from "../support/wait.js";

await t.test("a marker planted in one task reaches no worker through another", async (t) => {
  const MARKER = "marker-7c1f9a";
  const tests = [{ input: MARKER, expected: MARKER }];
  const shared = tempDir(t, {
    "readme.txt": "shown",
    "a.jsonl": jsonLines(tests),
    "late.jsonl": jsonLines(tests),
    "private.jsonl": jsonLines(tests),
  });
  chmodSync(shared, 0o755);
  const outside = (file) => ({ sheet: { benchmark: { tests: join(shared, file) } } });
  const project = await makeCollection(t, {
    inside: { tests },
    outside: outside("a.jsonl"),
    skipped: { tests: [], sheet: { benchmark: { private: join(shared, "private.jsonl") } } },
    // Its mounts hold every other task, and it asks to show all output.
    window: {
      sheet: {
        runtime: { mounts: [shared, ".."] },
        review: { show_output: "always" },
        benchmark: { examples: "public.jsonl" },
      },
      files: { "public.jsonl": jsonLines([{ input: "x", expected: "X" }]) },
    },
  });
  t.match(project.warnings.join(), /window: Set review.show_output in the collection's sheet/);
  const { worker, addWorker } = await startServer(t, { project });
  const snoop = running(`grep -rhs -e shown -e marker- ${shared} ${project.dir}; ls ${project.dir}/tasks`);
  const look = async (who) => JSON.stringify(await who.submit(snoop, { task: "window", dry_run: true }));

  const before = await look(worker);
  t.match(before, /shown.*inside/, "the mounts are there");
  t.equal(before.split("expected").length - 1, 1, "only the file that is no task's yet shows");
  writeFiles(project.dir, taskFiles("late", outside("late.jsonl")));
  await initCollection(project.dir, { env: cleanEnv(t) });
  const after = await look(worker);
  t.match(after, "shown");
  t.notMatch(after, MARKER, "a task that is added is hidden from sandboxes that are open already");

  t.notMatch(JSON.stringify(await worker.submit(running("cat"), { task: "inside" })), MARKER);
  const sealed = await look(worker);
  t.match(sealed, '"sealed":true', "one task's hidden input seals the worker's output in all");
  t.notMatch(sealed, "shown");
  t.match(await look(await addWorker("fresh")), "shown");
});

await t.test("a collection is restarted, backed up, restored and verified", async (t) => {
  const posted = [];
  const receiver = createServer(
    async (request, response) => (posted.push(await json(request)), response.end()),
  );
  await once(receiver.listen(0, "127.0.0.1"), "listening");
  t.teardown(() => receiver.close());
  const webhooks = [{ url: `http://127.0.0.1:${receiver.address().port}`, secret_env: "SECRET" }];
  const env = { SECRET: "s" };
  const project = await makeCollection(t, { a: {}, b: {}, c: {} }, { sheet: { name: "set", webhooks } });
  const file = join(tempDir(t), "backup.tar.gz");

  const first = await startServer(t, { project, env });
  await first.owner.post("/v1/admin/queue/pause");
  for (const task of ["b", "a"]) await first.worker.upload(RIGHT, { task });
  t.same((await first.owner.get("/v1/admin/queue")).body, { paused: true, queued: 2, reviewing: 0 });
  t.has(await backUpCollection(project.dir, file), { tasks: [{ name: "a", tests: 3 }, {}, {}] });
  t.has((await cli(t, ["verify", project.dir, "--json"])).json(), { ok: true });
  await first.close();

  await t.test("queued work resumes with no call about its task, one review at a time", async (t) => {
    const { owner, app } = await startServer(t, { project, env });
    await owner.post("/v1/admin/queue/resume");
    await until(() => posted.length === 2);
    t.has(
      posted.toSorted((x, y) => x.task.localeCompare(y.task)),
      [
        { project: "set", task: "a", event: "published" },
        { project: "set", task: "b", event: "published" },
      ],
    );
    const reviews = await Promise.all(
      ["a", "b"].map((task) => app.tasks.withStore(task, (one) => one.submissions.get("s001"))),
    );
    const [earlier, later] = reviews.toSorted((x, y) => x.started_at.localeCompare(y.started_at));
    t.ok(earlier.finished_at <= later.started_at);
  });

  await t.test("the restored collection has the tokens and the queue", async (t) => {
    const dir = join(tempDir(t), "restored");
    await restore(file, dir);
    const { owner, worker } = await startServer(t, { project: { ...project, dir }, env });
    await owner.post("/v1/admin/queue/resume");
    t.has(await worker.wait("s001", "b"), { status: "tested" });
  });

  await t.test("a damaged task is named, costs no earlier backup, and is mended from one", async (t) => {
    writeFileSync(join(project.dir, "tasks/c/.holdout/benchmark.git/refs/heads/main"), `${"0".repeat(40)}\n`);
    const verified = await cli(t, ["verify", project.dir]);
    t.match(verified, { exitCode: 1, stdout: /6 active tests of 2 tasks\.\nFailed: c: / });
    t.match((await examine(project.dir, cleanEnv(t))).slice(0, 3), [
      { message: "2 of 3 are in order." },
      { status: "fault", message: /^c: It is blocked/ },
      { name: "sandbox", status: "ok" },
    ]);
    const kept = readFileSync(file);
    await t.rejects(backUpCollection(project.dir, file), /was kept/);
    t.ok(readFileSync(file).equals(kept));
    t.has(await backUpCollection(project.dir, `${file}.new`), { failed: [{ name: "c" }] });
    const mend = [
      "admin",
      "unblock",
      "--task",
      "c",
      "--reason",
      "A test.",
      "--backup",
      file,
      "--dir",
      project.dir,
    ];
    t.equal((await cli(t, mend)).exitCode, 0);
  });
});

await t.test("one runner measures for tasks whose runtimes differ", async (t) => {
  const redis = await startRedis(t);
  const wordTask = (word, sheet) => ({ tests: [{ input: "word", expected: word }], sheet });
  const project = await makeCollection(
    t,
    { usual: wordTask("usual"), own: wordTask("own", { runtime: { env: { WORD: "own" } } }) },
    { sheet: { queue: { url: redis.url }, runtime: { env: { WORD: "usual" } } } },
  );
  const { worker, owner } = await startServer(t, { project });
  await printed(startCli(t, ["runner", project.dir]), /Taking batches/);
  for (const task of project.tasks)
    t.has(await worker.submit(running("echo $WORD"), { task }), { tests: { passed: 1 } }, task);
  t.equal((await owner.get("/v1/admin/queue")).body.runners.length, 1);
  t.ok((await redis.client().get("holdout:batches:id")) >= 2, "the jobs went through the queue");
});

await t.test("workers take turns at one set of cores, whatever their tasks", async (t) => {
  const project = await makeCollection(t, { a: {}, b: {} }, { sheet: { limits: { parallel: 1 } } });
  const { app, worker, addWorker } = await startServer(t, { project });
  const ada = await addWorker("ada");
  const inSlot = app.cores.inSlot.bind(app.cores);
  const [asked, started] = [new Set(), []];
  app.cores.inSlot = (work, turn) => {
    asked.add(turn.worker);
    return inSlot(() => (started.push(turn.worker), work()), turn);
  };

  const results = Promise.all([worker.submit(RIGHT, { task: "a" }), ada.submit(RIGHT, { task: "b" })]);
  await inSlot(async () => {
    await until(() => asked.size === 2);
    t.same(started, [], "both tasks wait for the only slot");
  });
  t.has(await results, [{ base: { passed: 3 } }, { base: { passed: 3 } }]);
  t.not(started[0], started[1], "neither has two turns before the other has one");

  started.length = 0;
  await ada.submit(RIGHT, { task: "a" });
  t.same(started, ["ada", "ada", "ada"], "a worker's turns are under one name in every task");
});
