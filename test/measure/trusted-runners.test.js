import { randomBytes } from "node:crypto";
import { hostname } from "node:os";
import { Queue } from "bullmq";
import t from "tap";
import { trustedCipher } from "#server/measure/remote/cipher.js";
import { sha256 } from "#server/support/digest.js";
import { checkoutOf, diffOf, initRepository, MARKER, PYTHON, repoWith } from "../repository/support.js";
import { cli, printed, startCli } from "../support/cli.js";
import { tempDir } from "../support/files.js";
import { startRedis } from "../support/redis.js";
import { running, startServer } from "../support/server.js";
import { until } from "../support/wait.js";

const keyed = () => ({ HOLDOUT_RUNNER_KEY: randomBytes(32).toString("hex") });
const env = keyed();
const redis = await startRedis(t);
const client = redis.client();

/** All that anyone with the queue's password could read. */
const overheard = [];
const monitor = await client.monitor();
t.teardown(() => monitor.disconnect());
monitor.on("monitor", (_time, words) => overheard.push(...words));

async function startRunner(t, name, { owner }) {
  const runner = startCli(t, ["runner", "--trusted", "--queue", redis.url, "--name", name], { env });
  await printed(runner, /Taking measurements/);
  await until(async () => (await owner.get("/v1/admin/queue")).body.trusted_runners.length);
  return runner;
}

const jobsOf = async (name) => Number(await client.get(`holdout:${name}+trusted:id`));
const isActive = (name) => client.llen(`holdout:${name}+trusted:active`);

const HARNESS = `// ${MARKER}
import { execFileSync } from "node:child_process";
import { appendFileSync, readFileSync } from "node:fs";
for (const line of readFileSync(process.env.HOLDOUT_TESTS, "utf8").split("\\n").filter(Boolean)) {
  const { id, input, expected } = JSON.parse(line);
  const correct = Number(execFileSync(process.env.HOLDOUT_CALL, { input }).toString() === expected);
  appendFileSync(process.env.HOLDOUT_RESULTS, JSON.stringify({ id, status: "ok", metrics: { correct } }) + "\\n");
}`;

const harnessed = (t, name, runner = {}) =>
  startServer(t, {
    env,
    tests: [
      { input: MARKER, expected: MARKER.toUpperCase() },
      { input: "one", expected: "never" },
    ],
    files: { "suite/judge.mjs": HARNESS },
    sheet: {
      queue: { url: redis.url, name },
      limits: { test_seconds: 120 },
      benchmark: {
        interface: "runner",
        runner: { files: ["suite"], test: ["node", "suite/judge.mjs"], ...runner },
      },
    },
  });

await t.test("a repository task is measured on a trusted runner as on the validator", async (t) => {
  const fields = { "queue.url": redis.url, "queue.name": "repository" };
  const server = await startServer(t, {
    env,
    project: await initRepository(t, repoWith(t, PYTHON), {}, fields),
  });
  const patchOf = async (source) => diffOf(await checkoutOf(t, server, { "src/stats/__init__.py": source }));
  const wrong = await patchOf(`${PYTHON.start["src/stats/__init__.py"]}# no better\n`);
  const { tests, feedback } = await server.submit(wrong);
  t.equal(await jobsOf("repository"), 0, "with no trusted runner, the validator measures");

  const doctor = async () => (await cli(t, ["doctor", server.dir], { env })).stdout;
  t.match(await doctor(), /No trusted runner is connected, so the validator measures/);

  await startRunner(t, "repository", server);
  t.match(await doctor(), /Runners connected: .* They are trusted/);
  t.has(await server.submit(wrong), { resolved: false, tests, feedback });
  const first = await jobsOf("repository");
  t.ok(first > 0);
  t.has(await server.submit(await patchOf(PYTHON.fix["src/stats/__init__.py"])), { resolved: true });
  t.equal(await jobsOf("repository"), first + 1, "the frozen files are fetched once");
});

await t.test("doctor asks for no runner where a verifier judges, since none could take it", async (t) => {
  const sheet = { benchmark: { tests: "tests", verifier: {} }, queue: { url: redis.url } };
  const { stdout } = await cli(t, ["doctor", tempDir(t, { "holdout.yaml": JSON.stringify(sheet) })]);
  t.match(stdout, /ok +runners +No runner takes a task with a verifier/);
});

await t.test("under a harness", async (t) => {
  const server = await harnessed(t, "harness");
  const { worker, owner, addWorker } = server;
  let runner = await startRunner(t, "harness", server);
  t.match((await owner.get("/v1/admin/queue")).body.trusted_runners, [{ name: hostname() }]);

  await t.test("the worker is sealed before its code leaves, and cancelling stops the runner", async (t) => {
    const other = await addWorker("other");
    const id = await other.upload(running("sleep 100"));
    await until(async () => (await jobsOf("harness")) >= 2 && isActive("harness"));
    await other.delete(`/v1/submissions/${id}`);
    await until(async () => !(await isActive("harness")));
    t.has((await owner.get(`/v1/admin/submissions/${id}`)).body, { saw_hidden: true, charge: "attempt" });
  });

  await t.test("a job that is not made with the key is dropped, and the runner goes on", async (t) => {
    const queue = new Queue("harness+trusted", { connection: { path: redis.socket }, prefix: "holdout" });
    t.teardown(() => queue.close());
    const forged = await queue.add(
      "batch",
      JSON.stringify({ validator: "forger", batch: { inputs: [], files: {} } }),
    );
    await until(async () => ["completed", "failed", "unknown"].includes(await forged.getState()));
    t.same(await client.keys("*:replies:forger"), []);
    t.has(await worker.submit(running("tr a-z A-Z")), { tests: { total: 2, passed: 1 } });
  });

  for (const heir of ["another runner", "the validator"]) {
    await t.test(`the measurement of a runner that dies goes to ${heir}`, async (t) => {
      const id = await worker.upload(running("sleep 1; tr a-z A-Z"));
      await until(() => isActive("harness"));
      const doomed = runner;
      if (heir === "another runner")
        runner = startCli(t.parent, ["runner", "--trusted"], { env, cwd: server.dir });
      doomed.child.kill("SIGKILL");
      t.has(await worker.wait(id), { status: "tested", tests: { total: 2, passed: 1 } });
    });
  }
  t.has((await worker.get("/v1/submissions")).body.service, { counted: 3 });

  await t.test("saying --trusted is not enough", async (t) => {
    const args = ["runner", "--trusted", "--queue", redis.url, "--name", "harness"];
    t.match(await cli(t, args), { exitCode: 2, stderr: /HOLDOUT_RUNNER_KEY is not set/ });
    t.match(await cli(t, args, { env: keyed() }), { exitCode: 2, stderr: /is not the validator's/ });
    await client
      .multi()
      .sadd("holdout:harness+trusted:runners", "x")
      .set("holdout:harness+trusted:runner:x", '{"name":"x","slots":9}')
      .exec();
    await until(async () => !(await client.sismember("holdout:harness+trusted:runners", "x")));
    t.same((await owner.get("/v1/admin/queue")).body.trusted_runners, []);
  });
});

await t.test("a harness's own fault on a runner is free", async (t) => {
  const server = await harnessed(t, "faulty", { healthcheck: ["false"] });
  await startRunner(t, "faulty", server);
  const { submission_id } = await server.submit(running("cat"));
  t.ok(await jobsOf("faulty"));
  t.match((await server.owner.get(`/v1/admin/submissions/${submission_id}`)).body, {
    status: "failed",
    charge: "free",
    cause: /healthcheck/,
  });
});

await t.test("the queue never held a test, an answer or a suite in the clear", async (t) => {
  const text = overheard.join("\n");
  t.match(text, "harness+trusted:zip:", "files did cross it");
  const decoded = (text.match(/[\w+/]{40,}/g) ?? []).map((run) =>
    Buffer.from(run, "base64").toString("latin1"),
  );
  for (const found of [text, decoded.join("\n")]) t.notOk(found.toLowerCase().includes(MARKER));
});

await t.test("a message holds only for its key, its queue and its place", async (t) => {
  const cipher = trustedCipher("a", env);
  const message = cipher.encryptText("hello", "job 1");
  t.equal(cipher.decryptText(message, "job 1"), "hello");
  t.equal(cipher.decryptText(message, "job 2"), undefined);
  t.equal(cipher.decryptText(message.slice(0, 8), "job 1"), undefined);
  for (const other of [trustedCipher("b", env), trustedCipher("a", keyed())])
    t.equal(other.decryptText(message, "job 1"), undefined);
  t.not(cipher.nameOf(sha256("")), sha256(""));
  t.throws(() => trustedCipher("a", { HOLDOUT_RUNNER_KEY: "hunter2" }), /64 hexadecimal/);
});
